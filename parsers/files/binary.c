#include "parsers/files/binary.h"

#include <string.h>

#include "base/memory.h"

#define SIGNATURE(offset, bytes) offset, bytes, sizeof(bytes) - 1

static const struct {
    size_t offset;
    const char *bytes;
    size_t length;
    const char *description;
} signatures[] = {
    { SIGNATURE(0, ":W&B"),
      "a Weights & Biases run file; give the run's files/output.log, or its history exported as CSV" },
    { SIGNATURE(0, "SQLite format 3\0"),
      "an SQLite database; give a log, or of an MLflow run its metrics exported as CSV" },
    { SIGNATURE(0, "\x89HDF\r\n"), "an HDF5 file, such as a Keras model" },
    { SIGNATURE(0, "\x93NUMPY"), "a NumPy array; save its figures as CSV, with a header" },
    { SIGNATURE(0, "\x80\x02"), "a Python pickle; save its figures as JSON or CSV" },
    { SIGNATURE(0, "\x80\x03"), "a Python pickle; save its figures as JSON or CSV" },
    { SIGNATURE(0, "\x80\x04"), "a Python pickle; save its figures as JSON or CSV" },
    { SIGNATURE(0, "\x80\x05"), "a Python pickle; save its figures as JSON or CSV" },
    { SIGNATURE(0, "PAR1\x15"), "a Parquet table; save it as CSV" },
    { SIGNATURE(0, "ARROW1\0"), "an Arrow table; save it as CSV" },
    { SIGNATURE(0, "\xd0\xcf\x11\xe0"), "an Excel workbook or another Office file; save it as CSV" },
    { SIGNATURE(0, "\x89PNG"), "a PNG image" },
    { SIGNATURE(0, "\xff\xd8\xff"), "a JPEG image" },
    { SIGNATURE(0, "%PDF-"), "a PDF document" },
    { SIGNATURE(0, "\177ELF"), "a program or a core dump" },
    { SIGNATURE(4, "\0\0\0\0{\""), "a safetensors file of weights" },
    { SIGNATURE(257, "ustar\0"), "a tar archive; unpack it, and give the run's folder" },
    { SIGNATURE(257, "ustar  \0"), "a tar archive; unpack it, and give the run's folder" },
};

/* A log has colours, bells and backspaces, and zeros if it is UTF-16 or was cut by a crash. Random bytes are
 * other control characters one time in eleven. */
static bool looks_binary(const char *text, size_t length)
{
    size_t odd = 0, counted = 0;
    for (size_t i = 0; i < length; i++) {
        unsigned char byte = (unsigned char)text[i];
        if (!byte)
            continue;
        counted++;
        odd += byte < '\a' || (byte > '\r' && byte < ' ' && byte != '\033');
    }
    return odd > 4 && odd > counted / 20;
}

const char *binary_description(const struct file_start *start)
{
    for (size_t i = 0; i < COUNT_OF(signatures); i++)
        if (start->length >= signatures[i].offset + signatures[i].length &&
            memcmp(start->bytes + signatures[i].offset, signatures[i].bytes, signatures[i].length) == 0)
            return signatures[i].description;
    return looks_binary(start->text, start->text_length) ? "its kind is unknown" : NULL;
}
