/* Building one line of valid UTF-8 in the caller's memory.
 *
 * The line is always terminated. Once a character does not fit, nothing more is added. These
 * functions do not allocate, and do not use the locale or errno. */
#ifndef PIER_INSPECT_LINE_H
#define PIER_INSPECT_LINE_H

#include <pier/base.h>

typedef struct pier__line {
    char *end;   /* the terminator */
    size_t room; /* the number of bytes that may still be added */
} pier__line;

/* Begins an empty line. `into` may be NULL, and `size` may be 0. */
pier__line pier__line_begin(char *into, size_t size);

/* Adds text. A byte that is not valid UTF-8, or that belongs to a control character, is added as an
 * escape such as \x0a. */
void pier__line_add(pier__line *line, const char *text);

/* Adds text as pier__line_add() does. If that would take more than `limit` bytes, adds the
 * beginning of the text and "..." instead. */
void pier__line_add_at_most(pier__line *line, const char *text, size_t limit);

void pier__line_add_number(pier__line *line, int64_t number);

/* Adds a number with the prefix "0x". */
void pier__line_add_hex(pier__line *line, uint64_t number);

/* Adds a duration that is not negative, such as "250 us" or "1.5 s". */
void pier__line_add_duration(pier__line *line, pier_time duration);

#endif
