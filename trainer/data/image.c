#include "trainer/data/image.h"

#include <stdlib.h>

#include "base/files.h"
#include "base/text.h"
#include "trainer/data/resize.h"

enum { FILE_LIMIT = 1 << 28 };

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
