/* Building one line of valid UTF-8. */
#include "inspect/line.h"

#include "base/unicode.h"
#include "base/utf8.h"

#include <string.h>

enum { MAX_CHARACTER = 4, ESCAPE_SIZE = 4 };

static const char digits[] = "0123456789abcdef";

pier__line pier__line_begin(char *into, size_t size)
{
    if (!into || size == 0)
        return (pier__line){0};
    *into = '\0';
    return (pier__line){into, size - 1};
}

/* Adds all of the bytes, or none. Returns whether it added them. */
static bool add_whole(pier__line *line, const char *bytes, size_t size)
{
    if (size > line->room) {
        line->room = 0;
        return false;
    }
    memcpy(line->end, bytes, size);
    line->end += size;
    line->room -= size;
    *line->end = '\0';
    return true;
}

/* These are the control characters, the line and paragraph separators, the characters that change
 * the direction of the rest of a line, and the surrogates. */
static bool needs_escape(uint32_t point)
{
    static const pier__code_point_range ranges[] = {
        {0, 0x1F}, {0x7F, 0x9F}, {0x2028, 0x202E}, {0x2066, 0x2069}, {0xD800, 0xDFFF}};
    return pier__code_point_in_ranges(point, ranges, sizeof ranges / sizeof *ranges);
}

/* Adds the first character of `*text`, and skips it. Returns whether it fitted. */
static bool add_character(pier__line *line, const char **text)
{
    size_t available = 1;
    while (available < MAX_CHARACTER && (*text)[available])
        available++;
    uint32_t point = 0;
    const char *start = *text;
    size_t size = pier__utf8_decode(start, available, &point);
    if (size > 0 && !needs_escape(point)) {
        *text += size;
        return add_whole(line, start, size);
    }
    uint8_t byte = (uint8_t)*start;
    *text += 1;
    return add_whole(line, (char[]){'\\', 'x', digits[byte / 16], digits[byte % 16]}, ESCAPE_SIZE);
}

/* Returns whether all of the text fitted. */
static bool add_text(pier__line *line, const char *text)
{
    while (*text) {
        if (!add_character(line, &text))
            return false;
    }
    return true;
}

void pier__line_add(pier__line *line, const char *text)
{
    add_text(line, text);
}

void pier__line_add_at_most(pier__line *line, const char *text, size_t limit)
{
    static const char ellipsis[] = "...";
    if (line->room <= limit) {
        add_text(line, text);
        return;
    }
    pier__line part = {line->end, limit};
    if (!add_text(&part, text)) {
        part = pier__line_begin(line->end, limit + 1 - strlen(ellipsis));
        add_text(&part, text);
        part.room = strlen(ellipsis);
        add_text(&part, ellipsis);
    }
    line->room -= (size_t)(part.end - line->end);
    line->end = part.end;
}

static void add_digits(pier__line *line, uint64_t number, unsigned base)
{
    char text[sizeof "18446744073709551615"];
    char *first = text + sizeof text - 1;
    *first = '\0';
    do
        *--first = digits[number % base];
    while ((number /= base) > 0);
    add_text(line, first);
}

void pier__line_add_number(pier__line *line, int64_t number)
{
    add_text(line, number < 0 ? "-" : "");
    add_digits(line, number < 0 ? 0 - (uint64_t)number : (uint64_t)number, 10);
}

void pier__line_add_hex(pier__line *line, uint64_t number)
{
    add_text(line, "0x");
    add_digits(line, number, 16);
}

void pier__line_add_duration(pier__line *line, pier_time duration)
{
    static const struct {
        pier_time size;
        const char *name;
    } units[] = {{PIER_SECOND, " s"}, {PIER_MILLISECOND, " ms"}, {1000, " us"}, {1, " ns"}};
    size_t unit = 0;
    while (duration < units[unit].size && units[unit].size > 1)
        unit++;
    pier__line_add_number(line, duration / units[unit].size);
    pier_time tenths = duration % units[unit].size * 10 / units[unit].size;
    if (tenths > 0) {
        add_text(line, ".");
        pier__line_add_number(line, tenths);
    }
    add_text(line, units[unit].name);
}
