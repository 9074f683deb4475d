/* Changes of whole words and lines. Nearly every change of a byte breaks a YAML or JSON file's syntax, which
 * a library then refuses before our reader has seen anything. */
#include <ctype.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

#include "base/memory.h"

size_t LLVMFuzzerMutate(uint8_t *data, size_t size, size_t limit);
size_t LLVMFuzzerCustomMutator(uint8_t *data, size_t size, size_t limit, unsigned seed);

struct range {
    size_t start, length;
};

/* clang-format off */
static const char *const awkward_values[] = {
    "0", "1", "-1", "2", "3", "0.5", "255", "65536", "2147483648", "9223372036854775807", "1e308", "1e-308",
    "nan", "inf", "null", "true", "\"\"", "\"x\"", "[]", "{}", "[[1]]", "{\"x\": 1}", "%s", "\xe4\xb8\xad",
};
/* clang-format on */

static bool in_word(int byte)
{
    return isalnum(byte) || byte == '_' || byte == '.';
}

static bool in_line(int byte)
{
    return byte != '\n';
}

static struct range pick(const uint8_t *data, size_t size, bool (*belongs)(int byte), unsigned *seed)
{
    size_t start = (size_t)rand_r(seed) % size;
    size_t end = start;
    while (start && belongs(data[start - 1]))
        start--;
    while (end < size && belongs(data[end]))
        end++;
    return (struct range){ start, end - start };
}

/* Returns the new size. `with` may lie within data. */
static size_t replace(uint8_t *data, size_t size, size_t limit, struct range old, const void *with,
                      size_t length)
{
    if (size - old.length + length > limit)
        return LLVMFuzzerMutate(data, size, limit);
    void *copy = memcpy(xmalloc(length + 1), with, length);
    memmove(data + old.start + length, data + old.start + old.length, size - old.start - old.length);
    memcpy(data + old.start, copy, length);
    free(copy);
    return size - old.length + length;
}

size_t LLVMFuzzerCustomMutator(uint8_t *data, size_t size, size_t limit, unsigned seed)
{
    if (!size || rand_r(&seed) % 2)
        return LLVMFuzzerMutate(data, size, limit);
    struct range word = pick(data, size, in_word, &seed);
    struct range other_word = pick(data, size, in_word, &seed);
    struct range line = pick(data, size, in_line, &seed);
    struct range other_line = pick(data, size, in_line, &seed);
    const char *value = awkward_values[(size_t)rand_r(&seed) % COUNT_OF(awkward_values)];
    switch (rand_r(&seed) % 5) {
    case 0:
        return replace(data, size, limit, word, data + other_word.start, other_word.length);
    case 1:
        return replace(data, size, limit, line, "", 0);
    case 2:
        other_line.length += other_line.start + other_line.length < size;
        return replace(data, size, limit, (struct range){ line.start, 0 }, data + other_line.start,
                       other_line.length);
    default:
        return replace(data, size, limit, word, value, strlen(value));
    }
}
