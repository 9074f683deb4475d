#include "trainer/cpu/ops/band.h"

#include <string.h>

struct grid grid_make(struct window window, size_t height, size_t width, size_t lines, size_t columns)
{
    return (struct grid){
        window,
        height,
        width,
        lines,
        columns,
        max_size(height + window.pad, (lines - 1) * window.stride + window.size),
        max_size(width + window.pad, (columns - 1) * window.stride + window.size),
    };
}

size_t grid_top(const struct grid *grid, size_t line)
{
    return line / grid->lines * grid->padded_height + line % grid->lines * grid->window.stride;
}

size_t grid_band_height(const struct grid *grid, size_t lines)
{
    /* A band is taller the more edges between samples it crosses. It crosses the fewest if it starts at a
     * sample's first line, and the most if at its last. */
    size_t most = 0;
    size_t starts[] = { 0, grid->lines - 1 };
    for (size_t i = 0; i < 2; i++) {
        size_t end = starts[i] + lines;
        size_t bottom = max_size(grid_top(grid, end - 1) + grid->window.size, grid_top(grid, end));
        most = max_size(most, bottom - grid_top(grid, starts[i]));
    }
    return most;
}

/* The pixels of the image from the band's row `row` on, as far as they are contiguous in both the tensor and
 * the band. Gives their place in the band and the rows that they take. A row of padding has no pixels. */
static struct region image_run(const struct band *band, size_t row, struct tile *tile, size_t *rows)
{
    const struct grid *grid = band->grid;
    size_t y = row % grid->padded_height - grid->window.pad;
    *tile = band->tile;
    tile->values += ((row - band->first_row) * grid->padded_width + grid->window.pad) * tile->stride;
    *rows = 1;
    if (y >= grid->height)
        return (struct region){ 0 };
    if (grid->padded_width == grid->width)
        *rows = min_size(grid->height - y, band->end_row - row);
    return (struct region){ (row / grid->padded_height * grid->height + y) * grid->width, *rows * grid->width,
                            band->first_channel, band->channels };
}

void band_read(struct worker *worker, const struct band *band, const struct activation *from)
{
    const struct grid *grid = band->grid;
    size_t pixel_bytes = band->tile.stride * sizeof(float);
    size_t pad = grid->window.pad;
    for (size_t row = band->first_row, rows = 0; row < band->end_row; row += rows) {
        struct tile tile;
        struct region region = image_run(band, row, &tile, &rows);
        if (region.pixels && from)
            read_values(worker, from, region, tile);
        else if (region.pixels)
            read_gradients(worker, region, tile);
        memset(tile.values - pad * tile.stride, 0, pad * pixel_bytes);
        memset(tile.values + region.pixels * tile.stride, 0,
               (rows * grid->padded_width - pad - region.pixels) * pixel_bytes);
    }
}

void band_write(struct worker *worker, const struct band *band, const struct input *to)
{
    for (size_t row = band->first_row, rows = 0; row < band->end_row; row += rows) {
        struct tile tile;
        struct region region = image_run(band, row, &tile, &rows);
        if (region.pixels && to)
            write_gradients(worker, to, region, tile);
        else if (region.pixels)
            write_values(worker, region, tile);
    }
}

void band_offsets(const struct band *band, size_t first_line, size_t end_line, size_t window_row,
                  size_t *offsets)
{
    const struct grid *grid = band->grid;
    size_t row_floats = grid->padded_width * band->tile.stride;
    size_t column_step = grid->window.stride * band->tile.stride;
    for (size_t line = first_line; line < end_line;) {
        size_t sample_end = min_size(end_line, (line / grid->lines + 1) * grid->lines);
        size_t start = (grid_top(grid, line) + window_row - band->first_row) * row_floats;
        for (; line < sample_end; line++, start += grid->window.stride * row_floats)
            for (size_t column = 0; column < grid->columns; column++)
                *offsets++ = start + column * column_step;
    }
}
