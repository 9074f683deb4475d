/* PNG files, through libpng. As in Pillow, transparency and gamma are ignored: the stored colours count. */
#include <png.h>
#include <string.h>

#include "base/memory.h"
#include "trainer/data/image.h"

struct unread {
    const char *bytes;
    size_t length;
};

static void give_up(png_structp png, const char *message)
{
    error_set(png_get_error_ptr(png), "%s", message);
    png_longjmp(png, 1);
}

/* The library's warnings are about chunks that hold no pixels. */
static void ignore_warning(png_structp png, const char *message)
{
    (void)png, (void)message;
}

static void read_bytes(png_structp png, png_bytep out, size_t length)
{
    struct unread *unread = png_get_io_ptr(png);
    if (length > unread->length)
        png_error(png, "Premature end of PNG file");
    memcpy(out, unread->bytes, length);
    unread->bytes += length;
    unread->length -= length;
}

static bool read_rgb(png_structp png, png_infop info, struct pixels *out, struct error *err)
{
    if (setjmp(png_jmpbuf(png)))
        return false;
    png_read_info(png, info);
    out->shape = (struct shape){ png_get_image_height(png, info), png_get_image_width(png, info), 3 };
    if (!image_check_size(out->shape.height, out->shape.width, err))
        return false;
    png_set_expand(png);
    png_set_scale_16(png);
    png_set_strip_alpha(png);
    png_set_gray_to_rgb(png);
    int passes = png_set_interlace_handling(png);
    png_read_update_info(png, info);
    out->bytes = xcalloc(shape_size(out->shape), 1);
    for (int pass = 0; pass < passes; pass++)
        for (size_t row = 0; row < out->shape.height; row++)
            png_read_row(png, out->bytes + row * out->shape.width * 3, NULL);
    return true;
}

bool decode_png(const struct buf *file, struct shape wanted, struct pixels *out, struct error *err)
{
    struct unread unread = { file->data, file->length };
    png_structp png = png_create_read_struct(PNG_LIBPNG_VER_STRING, err, give_up, ignore_warning);
    png_infop info = png_create_info_struct(png);
    png_set_read_fn(png, &unread, read_bytes);
    bool ok = info ? read_rgb(png, info, out, err) : fail(err, "libpng cannot start");
    png_destroy_read_struct(&png, &info, NULL);
    if (ok && wanted.channels != 3) {
        out->shape.channels = 1;
        for (size_t i = 0; i < shape_size(out->shape); i++)
            out->bytes[i] = image_grey(out->bytes + 3 * i);
    }
    return ok;
}
