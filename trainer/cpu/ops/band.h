/* A convolution stacks the padded samples of a batch into one tall image, and works down it in bands that fit
 * the cache. A "row" is a row of that image's pixels. A "line" is a row of windows, and so of output pixels.
 * Both are counted through the whole batch. */
#pragma once

#include "trainer/cpu/activation.h"

struct grid {
    struct window window;
    size_t height, width;               /* of a sample */
    size_t lines, columns;              /* how many windows a sample has, down and across */
    size_t padded_height, padded_width; /* enough for every window */
};

struct grid grid_make(struct window window, size_t height, size_t width, size_t lines, size_t columns);

/* The row where a line's windows start. */
size_t grid_top(const struct grid *grid, size_t line);

/* The most rows that a band of `lines` consecutive lines can need: down to the bottom of its last window or
 * the top of the next line, whichever is lower. */
size_t grid_band_height(const struct grid *grid, size_t lines);

/* Rows of the tall image, and some of their channels, in scratch memory. */
struct band {
    const struct grid *grid;
    size_t first_row, end_row;
    size_t first_channel, channels;
    struct tile tile;
};

/* Fills the band with the values of `from`, and its padding with zeros. If `from` is NULL, it reads the
 * gradient of the operation's output. */
void band_read(struct worker *worker, const struct band *band, const struct activation *from);

/* Stores the band, without its padding, as the gradient of `to`. If `to` is NULL, it stores it as the
 * operation's output. */
void band_write(struct worker *worker, const struct band *band, const struct input *to);

/* For each window of the lines, gives the offset in the band's tile at which its row `window_row` starts. */
void band_offsets(const struct band *band, size_t first_line, size_t end_line, size_t window_row,
                  size_t *offsets);
