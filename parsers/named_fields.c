#include "parsers/named_fields.h"

#include <string.h>

#include "base/memory.h"

struct search {
    const struct vocabulary *vocabulary;
    const char *shape;
    const struct pair *pairs;
    size_t pair_count;
    struct named_field *fields;
    size_t count;
};

static void add(struct search *search, enum field field, const char *name, struct extent text)
{
    if (text.length && search->count < NAMED_FIELD_LIMIT)
        search->fields[search->count++] = (struct named_field){ field, name, text };
}

/* The value without its total, its unit or a per cent sign. */
static struct extent number_of(const struct search *search, const struct pair *pair)
{
    const char *value = search->shape + pair->value.start;
    size_t length = 0;
    while (length < pair->value.length && strchr("0+-.,eE", value[length]))
        length++;
    return (struct extent){ pair->value.start,
                            length > 1 || *value == '0' ? (uint32_t)length : pair->value.length };
}

static struct extent total_of(const struct search *search, const struct pair *pair)
{
    const char *value = search->shape + pair->value.start, *slash = memchr(value, '/', pair->value.length);
    uint32_t skipped = slash ? (uint32_t)(slash - value) + 1 : pair->value.length;
    return (struct extent){ pair->value.start + skipped, pair->value.length - skipped };
}

static const struct pair *pair_named(const struct search *search, const char *name)
{
    for (const struct pair *pair = search->pairs; pair < search->pairs + search->pair_count; pair++) {
        struct extent own = pair->name.length ? pair->name : pair->unit;
        if (!pair->is_mean && own.length == strlen(name) &&
            memcmp(search->shape + own.start, name, own.length) == 0)
            return pair;
    }
    return NULL;
}

/* The pair of a role with the surest name, and the first of equals. A time must be in seconds. */
static const struct pair *surest(const struct search *search, enum role role, struct term *term)
{
    const struct pair *best = NULL;
    for (const struct pair *pair = search->pairs; pair < search->pairs + search->pair_count; pair++) {
        if (pair->role != role || pair->is_mean || pair->evaluated || pair->given_name)
            continue;
        struct extent name = pair->name.length ? pair->name : pair->unit;
        struct term own = vocabulary_term(search->vocabulary, search->shape + name.start, name.length);
        const char *value = search->shape + pair->value.start;
        bool has_other_unit = (own.scale > 0 && own.scale != 1) || memchr(value, 'm', pair->value.length) ||
                              memchr(value, ':', pair->value.length);
        bool is_part = role == ROLE_LOSS && own.doubt >= DOUBT_PART,
             is_unset = role == ROLE_MFU && *value == '-';
        if (own.phase <= PHASE_TRAINING && !has_other_unit && !is_part && !is_unset &&
            (!best || own.doubt < term->doubt)) {
            best = pair;
            *term = own;
        }
    }
    return best;
}

static void add_figures(struct search *search, const struct pair *speed)
{
    static const struct {
        enum role role;
        enum field field, total;
    } figures[] = {
        { ROLE_STEP, FIELD_STEP, FIELD_TOTAL_STEPS },
        { ROLE_EPOCH, FIELD_EPOCH, FIELD_TOTAL_EPOCHS },
        { ROLE_LOSS, FIELD_LOSS },
        { ROLE_STEP_TIME, FIELD_STEP_TIME },
        { ROLE_DATA_TIME, FIELD_DATA_TIME },
        { ROLE_ACCURACY, FIELD_METRIC },
        { ROLE_TFLOPS, FIELD_METRIC },
        { ROLE_MFU, FIELD_METRIC },
    };
    add(search, FIELD_SPEED, "speed", number_of(search, speed));
    add(search, FIELD_UNIT, "unit", speed->unit);
    for (size_t i = 0; i < COUNT_OF(figures); i++) {
        struct term term;
        const struct pair *pair = surest(search, figures[i].role, &term);
        if (!pair)
            continue;
        add(search, figures[i].field, figures[i].field == FIELD_METRIC ? term_metric_name(&term) : "",
            number_of(search, pair));
        if (role_is_counter(figures[i].role))
            add(search, figures[i].total, "", total_of(search, pair));
    }
}

size_t named_fields_find(const struct vocabulary *vocabulary, const struct strlist *speed_names,
                         const char *shape, size_t length, struct line_rows *scratch,
                         struct named_field fields[NAMED_FIELD_LIMIT])
{
    size_t rows = scratch->count, first = scratch->pair_count;
    pairs_find(vocabulary, shape, length, scratch);
    struct search search = { vocabulary, shape, .pair_count = scratch->pair_count - first, .fields = fields };
    search.pairs = search.pair_count ? scratch->pairs + first : NULL;
    const struct pair *speed = NULL;
    for (size_t i = 0; search.pairs && !speed && i < speed_names->count; i++)
        speed = pair_named(&search, speed_names->items[i]);
    if (speed)
        add_figures(&search, speed);
    scratch->count = rows;
    scratch->pair_count = first;
    return search.count;
}
