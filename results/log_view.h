/* What a reader has found, joined with what the caller knows: the common ground of the measurement's parts.
 */
#pragma once

#include "parsers/reader_state.h"
#include "results/measurement.h"

struct log_view {
    const struct reader *reader;
    const struct run_knowledge *known;
    const struct findings *findings; /* NULL if the format is unknown */
    struct selection selection;
    const struct series *series; /* NULL without readings */
    const struct tally *untimed; /* lines that count steps, where no clock timed them; else NULL */

    /* The findings that state facts, the surest last. The caller frees nothing. */
    const struct facts *sources[8];
    size_t source_count;

    double stated_cards, cards; /* 0: unknown */
    double stated_batch;        /* over all cards */

    /* steady's figures are the series' work a second times `factor`. */
    double factor;
    enum work work;
    bool per_card; /* the figure is, because the number of cards is unknown */
};

/* May bring the reader's series to real seconds, which leaves its speeds as they are. */
struct log_view log_view_of(struct reader *reader, const struct run_knowledge *known);

/* Sets layers, metrics, device, frame_version, frame_commit and environment.settings, and passes on the log's
 * own warnings. */
void log_view_write_facts(const struct log_view *view, cJSON *record);
size_t log_view_write_layers(const struct reader *reader, cJSON *record);

/* Adds a warning for each reason to doubt the figure. */
void log_view_write_doubts(const struct log_view *view, cJSON *record);
