/* Helpers that the fuzz targets share. They take values from the input, and check properties. */
#ifndef TEST_FUZZ_H
#define TEST_FUZZ_H

#include <pier.h>

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

#define REQUIRE(property) ((property) ? (void)0 : broken(#property, __FILE__, __LINE__))

static inline _Noreturn void broken(const char *property, const char *file, int line)
{
    fprintf(stderr, "%s:%d: this does not hold: %s\n", file, line, property);
    abort();
}

typedef struct input {
    const uint8_t *data;
    size_t size;
} input;

/* Removes up to `size` bytes from the front of the input, and returns them. */
static inline input take(input *from, size_t size)
{
    input taken = {from->data, size < from->size ? size : from->size};
    from->data += taken.size;
    from->size -= taken.size;
    return taken;
}

/* Returns 0 once the input is used up. */
static inline uint8_t take_byte(input *from)
{
    return from->size ? *take(from, 1).data : 0;
}

/* Returns a copy from malloc(). The copy has no spare room, so AddressSanitizer detects a read
 * beyond its end. */
static inline void *copy_of(const void *data, size_t size)
{
    void *copy = malloc(size ? size : 1);
    REQUIRE(copy);
    return memcpy(copy, data, size);
}

/* Takes the text up to a zero byte or the end of the input. Returns a copy from malloc(). */
static inline char *take_text(input *from)
{
    const uint8_t *end = memchr(from->data, '\0', from->size);
    input taken = take(from, end ? (size_t)(end - from->data) : from->size);
    take_byte(from);
    char *text = calloc(taken.size + 1, 1);
    REQUIRE(text);
    return memcpy(text, taken.data, taken.size);
}

static inline bool are_equal(const void *one, size_t size, const void *other, size_t other_size)
{
    return size == other_size && (size == 0 || memcmp(one, other, size) == 0);
}

#endif
