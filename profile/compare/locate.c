#include "profile/compare/locate.h"

#include <math.h>

#include "base/memory.h"
#include "base/text.h"

/* A function is said to hold a gain, or a step, if it has this share of it. Above a half, only one of two
 * sibling calls can. */
#define MOST_OF_IT 0.6

/* A function's gain is shown under one of its lines only if that line has this share of it. */
#define NEARLY_ALL 0.8

/* Which frames of a place's stack are given its time: the user's innermost function (its owner), all of the
 * user's functions, or the library's functions and kernels that the owner called. */
enum reach { REACH_OWNER, REACH_ALL_OWN, REACH_BELOW_OWNER };

/* A function, or one line of it. */
struct share {
    double seconds[SIDES]; /* a step */
    double depth;          /* summed with the weight of the seconds */
    const struct frame *frame;
    double frame_seconds;
    uint32_t counted_for; /* marks the last place added, so that a recursive function gets it once */
};

/* The side that has more of the time: AFTER for a slowdown, BEFORE for a speed-up. */
static enum side heavy_side(const struct search *search)
{
    return search->gain >= 0 ? AFTER : BEFORE;
}

static bool is_searched(const struct search *search, enum side side, uint32_t number)
{
    const struct tally *tally = search->noise->tally;
    const struct tree_place *place = &tally->profiles[side]->places[number];
    return place->lane == search->lane && place->phase == search->phase &&
           tally->places[side][number].seconds > 0 &&
           (search->entry == NO_NAME || tally->places[side][number].entry == search->entry);
}

static void share_out(const struct search *search, enum reach reach, enum side side, uint32_t number,
                      struct share *shares)
{
    const struct tree_place *places = search->noise->tally->profiles[side]->places;
    const struct place_facts *facts = search->noise->tally->places[side];
    double seconds = facts[number].seconds;
    uint32_t visit = 2 * number + side + 1;
    for (uint32_t at = number; at != NO_PLACE; at = places[at].parent) {
        enum frame_kind kind = places[at].frame.kind;
        struct share *share = &shares[facts[at].key];
        bool wanted =
            reach == REACH_BELOW_OWNER ? kind == FRAME_LIBRARY || kind == FRAME_KERNEL : kind == FRAME_OWN;
        if (wanted && share->counted_for != visit) {
            share->counted_for = visit;
            share->seconds[side] += seconds;
            share->depth += side == heavy_side(search) ? seconds * facts[at].depth : 0;
            if (side == heavy_side(search) && seconds > share->frame_seconds) {
                share->frame = &places[at].frame;
                share->frame_seconds = seconds;
            }
        }
        if (kind == FRAME_OWN && reach != REACH_ALL_OWN)
            break;
    }
}

/* One share for each key. The caller frees them. */
static struct share *gather(const struct search *search, enum reach reach)
{
    const struct tally *tally = search->noise->tally;
    struct share *shares = xcalloc(tally->keys.count + 1, sizeof *shares);
    for (enum side side = 0; side < SIDES; side++)
        for (uint32_t i = 0; i < tally->profiles[side]->place_count; i++)
            if (is_searched(search, side, i))
                share_out(search, reach, side, i, shares);
    return shares;
}

/* How much of the searched gain lies between these two times; negative if they moved the other way. */
static double part_of_gain(const struct search *search, double before, double after)
{
    double gain = after - (search->lane == LANE_GPU ? 1 : search->noise->factor) * before;
    return search->gain >= 0 ? gain : -gain;
}

/* A function with a file says more than a built-in one that it calls. */
static struct frame innermost(const struct search *search, enum reach reach, const struct strlist *packages)
{
    struct share *shares = gather(search, reach);
    struct frame found = { 0 };
    double deepest = 0;
    for (const struct share *share = shares; share < shares + search->noise->tally->keys.count; share++) {
        if (!share->frame || part_of_gain(search, share->seconds[BEFORE], share->seconds[AFTER]) <
                                 MOST_OF_IT * fabs(search->gain))
            continue;
        if (packages && !(share->frame->package && strlist_contains(packages, share->frame->package)))
            continue;
        double depth = share->depth / share->seconds[heavy_side(search)];
        bool same_sort = !share->frame->file == !found.file;
        if (!found.name || (same_sort ? depth > deepest : !found.file)) {
            found = *share->frame;
            deepest = depth;
        }
    }
    free(shares);
    return found;
}

struct frame locate_inside(const struct search *search, const struct strlist *packages)
{
    return innermost(search, REACH_BELOW_OWNER, packages);
}

struct frame locate_enclosing(const struct search *search)
{
    return innermost(search, REACH_ALL_OWN, NULL);
}

struct lines {
    struct share *items;
    size_t count;
};

static struct lines gather_lines(const struct search *search, uint32_t key)
{
    const struct tally *tally = search->noise->tally;
    struct lines lines = { 0 };
    struct names numbers = { 0 };
    for (enum side side = 0; side < SIDES; side++) {
        const struct place_facts *facts = tally->places[side];
        for (uint32_t i = 0; i < tally->profiles[side]->place_count; i++) {
            if (!is_searched(search, side, i) || facts[i].owner == NO_PLACE ||
                facts[facts[i].owner].key != key)
                continue;
            const struct frame *frame = &tally->profiles[side]->places[facts[i].owner].frame;
            uint32_t number = names_add(&numbers, &frame->line, sizeof frame->line);
            if (number >= lines.count)
                ARRAY_PUSH(lines.items, lines.count)->frame = frame;
            lines.items[number].seconds[side] += facts[i].seconds;
        }
    }
    names_free(&numbers);
    return lines;
}

/* An edit has moved the function's lines if much of its time was in lines that now have none. */
static bool lines_moved(const struct lines *lines, enum side light)
{
    double all = 0, gone = 0;
    for (const struct share *line = lines->items; line < lines->items + lines->count; line++) {
        all += line->seconds[light];
        gone += line->seconds[!light] > 0 ? 0 : line->seconds[light];
    }
    return gone > all / 4;
}

/* What the line gained. Where lines have moved, it is compared with the other side's line whose time is
 * nearest. */
static double gain_of_line(const struct search *search, const struct lines *lines, const struct share *line,
                           bool moved)
{
    if (!moved)
        return part_of_gain(search, line->seconds[BEFORE], line->seconds[AFTER]);
    enum side heavy = heavy_side(search);
    double least = line->seconds[heavy];
    for (const struct share *other = lines->items; other < lines->items + lines->count; other++)
        least = fmin(least, fabs(heavy == AFTER
                                     ? part_of_gain(search, other->seconds[BEFORE], line->seconds[AFTER])
                                     : part_of_gain(search, line->seconds[BEFORE], other->seconds[AFTER])));
    return least;
}

/* The line that gained most, or 0 if that is less than `least`. Where lines have moved, their gains are too
 * unsure for that test. */
static int line_that_gained(const struct search *search, uint32_t key, double least)
{
    struct lines lines = gather_lines(search, key);
    bool moved = lines_moved(&lines, !heavy_side(search));
    double most = -INFINITY;
    int found = 0;
    for (const struct share *line = lines.items; line < lines.items + lines.count; line++) {
        double gained = gain_of_line(search, &lines, line, moved);
        if (line->seconds[heavy_side(search)] > 0 && gained > most) {
            most = gained;
            found = line->frame->line;
        }
    }
    free(lines.items);
    return moved || most >= least ? found : 0;
}

static struct frame owner_that_gained(const struct search *search, bool needs_nearly_all)
{
    struct share *shares = gather(search, REACH_OWNER);
    uint32_t best = NO_NAME;
    double most = 0;
    for (uint32_t key = 0; key < search->noise->tally->keys.count; key++) {
        double gained = part_of_gain(search, shares[key].seconds[BEFORE], shares[key].seconds[AFTER]);
        if (shares[key].frame && gained > most) {
            most = gained;
            best = key;
        }
    }
    struct frame site = { 0 };
    if (best != NO_NAME) {
        site = *shares[best].frame;
        site.line = line_that_gained(search, best, needs_nearly_all ? NEARLY_ALL * most : -INFINITY);
    }
    free(shares);
    return site;
}

struct frame locate_site(const struct search *search)
{
    return owner_that_gained(search, false);
}

struct frame locate_function(const struct search *search)
{
    return owner_that_gained(search, true);
}

static double seconds_within(const struct tally *tally, enum side side, const struct frame *function)
{
    const struct profile *profile = tally->profiles[side];
    bool *within = xcalloc(profile->place_count + 1, sizeof *within);
    double seconds = 0;
    for (size_t i = 0; i < profile->place_count; i++) {
        const struct tree_place *place = &profile->places[i];
        within[i] =
            (place->parent != NO_PLACE && within[place->parent]) ||
            (text_equal(place->frame.name, function->name) && text_equal(place->frame.file, function->file));
        seconds += within[i] && place->lane == LANE_PYTHON ? tally->places[side][i].seconds : 0;
    }
    free(within);
    return seconds;
}

bool locate_is_loop(const struct tally *tally, const struct frame *function)
{
    for (enum side side = 0; side < SIDES; side++)
        if (seconds_within(tally, side, function) < MOST_OF_IT * tally_mean(tally, &tally->whole, side))
            return false;
    return true;
}
