#include "profile/flame.h"

#include <math.h>
#include <string.h>

#include "base/memory.h"
#include "profile/blocks.h"

/* The share of its lane below which a node could hardly be seen. */
#define SLIVER 0.002

enum { BEFORE, AFTER, SIDES };

/* Both profiles are merged into a third, without lines. A node is one of its places. */
struct node {
    double ms[SIDES]; /* a step, children included */
    int line;         /* the one with the most time */
    double line_ms;
    uint32_t first_child, next;
};

struct merger {
    struct profile *tree;
    struct node *nodes;
    bool has_before;
};

static uint32_t find_node(struct merger *merger, uint32_t parent, const struct tree_place *place,
                          struct frame frame)
{
    size_t count = merger->tree->place_count;
    frame.line = 0;
    uint32_t number = profile_place(merger->tree, parent, place->lane, place->phase, &frame);
    if (!merger->nodes || number == count)
        *ARRAY_PUSH(merger->nodes, count) = (struct node){ .first_child = NO_PLACE, .next = NO_PLACE };
    return number;
}

static uint32_t find_phase_node(struct merger *merger, const struct tree_place *place)
{
    uint32_t lane = find_node(merger, NO_PLACE, &(struct tree_place){ .lane = place->lane },
                              (struct frame){ .name = lane_names[place->lane] });
    return find_node(merger, lane, place, (struct frame){ .name = phase_names[place->phase] });
}

static void merge(struct merger *merger, const struct profile *profile, int side)
{
    struct blocks blocks = blocks_of(profile, 1);
    double *ms = xcalloc(profile->place_count + 1, sizeof *ms);
    uint32_t *numbers = xcalloc(profile->place_count + 1, sizeof *numbers);
    for (size_t i = 0; i < profile->place_count; i++) {
        const struct tree_place *place = &profile->places[i];
        uint32_t parent = place->parent == NO_PLACE ? find_phase_node(merger, place) : numbers[place->parent];
        numbers[i] = find_node(merger, parent, place, place->frame);
        blocks_add_place(&blocks, place, 1e3 / blocks.all_steps, &ms[i]);
        merger->nodes[numbers[i]].ms[side] += ms[i];
    }
    for (size_t i = profile->place_count; i--;) {
        struct node *node = &merger->nodes[numbers[i]];
        if (profile->places[i].parent != NO_PLACE)
            ms[profile->places[i].parent] += ms[i];
        /* The lines of the code as it is now are the ones to look up. */
        if (side == AFTER ? ms[i] > node->line_ms : node->line_ms == 0) {
            node->line = profile->places[i].frame.line;
            node->line_ms = side == AFTER ? ms[i] : 0;
        }
    }
    free(numbers);
    free(ms);
    free(blocks.of_stretch);
}

static double width(const struct node *node)
{
    return fmax(node->ms[BEFORE], node->ms[AFTER]);
}

/* Sums the times upwards, and lists under each node the children that can be seen, widest first. */
static void link_nodes(struct merger *merger)
{
    const struct tree_place *places = merger->tree->places;
    struct node *nodes = merger->nodes;
    double lanes[LANE_COUNT] = { 0 };
    for (size_t i = merger->tree->place_count; i--;) {
        for (int side = 0; side < SIDES && places[i].parent != NO_PLACE; side++)
            nodes[places[i].parent].ms[side] += nodes[i].ms[side];
        if (places[i].parent == NO_PLACE)
            lanes[places[i].lane] = width(&nodes[i]);
    }
    for (uint32_t i = 0; i < merger->tree->place_count; i++) {
        if (places[i].parent == NO_PLACE || width(&nodes[i]) <= SLIVER * lanes[places[i].lane])
            continue;
        uint32_t *link = &nodes[places[i].parent].first_child;
        while (*link != NO_PLACE && width(&nodes[*link]) >= width(&nodes[i]))
            link = &nodes[*link].next;
        nodes[i].next = *link;
        *link = i;
    }
}

static cJSON *node_json(const struct merger *merger, uint32_t number, int depth)
{
    enum { DEEPEST = 200 }; /* JSON readers refuse much deeper nesting */
    const struct node *node = &merger->nodes[number];
    struct frame frame = merger->tree->places[number].frame;
    frame.line = node->line;
    char *name = frame_text(&frame);
    cJSON *json = cJSON_CreateObject();
    json_set_text(json, "name", name);
    json_set_text(json, "kind", depth == 0 ? "lane" : depth == 1 ? "phase" : frame_kind_names[frame.kind]);
    json_set_rounded(json, "before", merger->has_before ? node->ms[BEFORE] : NAN, 3);
    json_set_rounded(json, "after", node->ms[AFTER], 3);
    if (node->first_child != NO_PLACE && depth < DEEPEST) {
        cJSON *children = json_set(json, "children", cJSON_CreateArray());
        for (uint32_t child = node->first_child; child != NO_PLACE; child = merger->nodes[child].next)
            cJSON_AddItemToArray(children, node_json(merger, child, depth + 1));
    }
    free(name);
    return json;
}

cJSON *flame_json(const struct profile *before, const struct profile *after)
{
    struct merger merger = { profile_new(), .has_before = before != NULL };
    merge(&merger, after, AFTER);
    if (before)
        merge(&merger, before, BEFORE);
    cJSON *lanes = cJSON_CreateArray();
    if (merger.nodes)
        link_nodes(&merger);
    for (enum lane lane = 0; merger.nodes && lane < LANE_COUNT; lane++)
        for (uint32_t i = 0; i < merger.tree->place_count; i++)
            if (merger.tree->places[i].parent == NO_PLACE && merger.tree->places[i].lane == lane &&
                width(&merger.nodes[i]) > 0)
                cJSON_AddItemToArray(lanes, node_json(&merger, i, 0));
    profile_free(merger.tree);
    free(merger.nodes);
    return lanes;
}
