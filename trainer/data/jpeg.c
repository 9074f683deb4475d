/* Grey, colour and CMYK JPEG files, through libjpeg. */
#include <setjmp.h>
#include <stdio.h>
#include <string.h>

/* These need stdio.h, and the second needs the first. */
#include <jpeglib.h>

#include <jerror.h>

#include "base/memory.h"
#include "trainer/data/image.h"

enum { SMALLEST_SCALE = 8 };

struct decoder {
    struct jpeg_decompress_struct jpeg;
    struct jpeg_error_mgr errors;
    jmp_buf escape;
    struct error *err;
    uint8_t *pixels;
    struct shape shape;
};

static void give_up(j_common_ptr jpeg)
{
    struct decoder *decoder = (struct decoder *)jpeg;
    char message[JMSG_LENGTH_MAX];
    jpeg->err->format_message(jpeg, message);
    error_set(decoder->err, "%s", message);
    longjmp(decoder->escape, 1);
}

/* libjpeg makes up the pixels that it cannot read, and only warns. Those warnings are errors here. Its others
 * do not affect the picture. */
static void judge_message(j_common_ptr jpeg, int level)
{
    int code = jpeg->err->msg_code;
    if (level < 0 && (code == JWRN_JPEG_EOF || code == JWRN_HIT_MARKER || code == JWRN_HUFF_BAD_CODE ||
                      code == JWRN_MUST_RESYNC))
        give_up(jpeg);
}

static void choose_output(struct jpeg_decompress_struct *jpeg, struct shape wanted)
{
    if (jpeg->num_components == 4)
        jpeg->out_color_space = JCS_CMYK;
    else
        jpeg->out_color_space = wanted.channels == 3 ? JCS_RGB : JCS_GRAYSCALE;

    /* Decoding at a half, quarter or eighth is faster, and averages what resizing would skip. */
    unsigned scale = 1;
    while (scale < SMALLEST_SCALE && jpeg->image_height >= wanted.height * 2 * scale &&
           jpeg->image_width >= wanted.width * 2 * scale)
        scale *= 2;
    jpeg->scale_num = 1;
    jpeg->scale_denom = scale;
}

/* Converts CMYK to colour or grey, in place. A file with Adobe's marker stores each ink inverted, so that 255
 * is no ink. */
static void convert_inks(struct decoder *decoder, size_t channels)
{
    unsigned flip = decoder->jpeg.saw_Adobe_marker ? 0 : 255;
    decoder->shape.channels = channels;
    for (size_t i = 0; i < decoder->shape.height * decoder->shape.width; i++) {
        const uint8_t *inks = decoder->pixels + 4 * i;
        uint8_t rgb[3];
        for (size_t c = 0; c < 3; c++)
            rgb[c] = (uint8_t)(((inks[c] ^ flip) * (inks[3] ^ flip) + 127) / 255);
        if (channels == 3)
            memcpy(decoder->pixels + 3 * i, rgb, 3);
        else
            decoder->pixels[i] = image_grey(rgb);
    }
}

static bool decode(struct decoder *decoder, const struct buf *file, struct shape wanted)
{
    struct jpeg_decompress_struct *jpeg = &decoder->jpeg;
    if (setjmp(decoder->escape))
        return false;
    jpeg_create_decompress(jpeg);
    jpeg_mem_src(jpeg, (const unsigned char *)file->data, file->length);
    jpeg_read_header(jpeg, TRUE);
    if (!image_check_size(jpeg->image_height, jpeg->image_width, decoder->err))
        return false;
    choose_output(jpeg, wanted);
    jpeg_start_decompress(jpeg);
    decoder->shape =
        (struct shape){ jpeg->output_height, jpeg->output_width, (size_t)jpeg->output_components };
    decoder->pixels = xmalloc(shape_size(decoder->shape));
    while (jpeg->output_scanline < jpeg->output_height) {
        JSAMPROW row =
            decoder->pixels + jpeg->output_scanline * decoder->shape.width * decoder->shape.channels;
        jpeg_read_scanlines(jpeg, &row, 1);
    }
    if (jpeg->out_color_space == JCS_CMYK)
        convert_inks(decoder, wanted.channels == 3 ? 3 : 1);
    return true;
}

bool decode_jpeg(const struct buf *file, struct shape wanted, struct pixels *out, struct error *err)
{
    struct decoder decoder = { .err = err };
    decoder.jpeg.err = jpeg_std_error(&decoder.errors);
    decoder.errors.error_exit = give_up;
    decoder.errors.emit_message = judge_message;
    bool ok = decode(&decoder, file, wanted);
    jpeg_destroy_decompress(&decoder.jpeg);
    *out = (struct pixels){ decoder.pixels, decoder.shape };
    return ok;
}
