#include "trainer/data/image.h"

#include <stdlib.h>

#include "base/files.h"
#include "base/text.h"
#include "trainer/data/resize.h"

enum { FILE_LIMIT = 1 << 28, PIXEL_LIMIT = 1 << 28 };

bool image_check_size(size_t height, size_t width, struct error *err)
{
    return height * width <= PIXEL_LIMIT ||
           fail(err, "%zux%zu is past the limit of %d pixels", width, height, PIXEL_LIMIT);
}

/* The weights are JPEG's own (ITU-R BT.601), so a picture is the same grey in either format. */
uint8_t image_grey(const uint8_t rgb[3])
{
    return (uint8_t)((299 * rgb[0] + 587 * rgb[1] + 114 * rgb[2] + 500) / 1000);
}

bool image_load(const char *path, struct shape shape, float *image, struct error *err)
{
    struct buf file = { 0 };
    struct pixels pixels = { 0 };
    bool ok = file_read(path, FILE_LIMIT, &file, err);
    /* Scraped sets misname files: ImageNet has a PNG that is called .JPEG. */
    bool is_png = text_starts_with(buf_text(&file), "\x89PNG");
    ok = ok && ((is_png ? decode_png : decode_jpeg)(&file, shape, &pixels, err) ||
                fail_within(err, "%s: cannot decode", path));
    if (ok) {
        struct resize resize;
        resize_init(&resize, pixels.shape, shape);
        resize_image(&resize, pixels.bytes, image);
        resize_free(&resize);
    }
    free(pixels.bytes);
    buf_free(&file);
    return ok;
}
