/* Host names as text: validation, splitting "host:port", and Punycode (RFC 3492) for labels with
 * non-ASCII characters. */
#include "base/addr.h"
#include "net/idna_map.h"

#include <pier/name.h>

#include <string.h>

enum { MAX_NAME = 253, MAX_LABEL = 63 };
/* The Punycode parameters of RFC 3492. */
enum { BASE = 36, TMIN = 1, TMAX = 26, SKEW = 38, DAMP = 700, INITIAL_BIAS = 72 };

typedef struct label {
    const uint32_t *points;
    uint32_t count, ascii_count;
} label;

/* An output buffer. `length` continues to count after the buffer is full. */
typedef struct output {
    char *text;
    size_t length;
} output;

static void emit(output *out, uint32_t character)
{
    if (out->length < PIER_NAME_SIZE - 1)
        out->text[out->length] = (char)character;
    out->length++;
}

static bool is_allowed(uint32_t point)
{
    return point >= 0x80 || (point >= 'a' && point <= 'z') || (point >= '0' && point <= '9') ||
           point == '-' || point == '_';
}

/* A label that already has the Punycode prefix cannot be encoded again. */
static bool is_prefixed_non_ascii(const label *name)
{
    static const uint32_t prefix[] = {'x', 'n', '-', '-'};
    return name->ascii_count < name->count && name->count > sizeof prefix / sizeof *prefix &&
           memcmp(name->points, prefix, sizeof prefix) == 0;
}

static bool read_label(const pier__code_points *text, size_t start, label *into)
{
    *into = (label){text->at + start};
    for (size_t i = start; i < text->count && text->at[i] != '.'; i++) {
        if (!is_allowed(text->at[i]) || into->count++ == MAX_LABEL)
            return false;
        into->ascii_count += text->at[i] < 0x80;
    }
    return into->count > 0 && !is_prefixed_non_ascii(into);
}

static void emit_number(output *out, uint32_t number, uint32_t bias)
{
    static const char digits[] = "abcdefghijklmnopqrstuvwxyz0123456789";
    for (uint32_t k = BASE;; k += BASE) {
        uint32_t threshold = k <= bias ? TMIN : k - bias;
        if (threshold > TMAX)
            threshold = TMAX;
        if (number < threshold)
            break;
        emit(out, (uint8_t)digits[threshold + (number - threshold) % (BASE - threshold)]);
        number = (number - threshold) / (BASE - threshold);
    }
    emit(out, (uint8_t)digits[number]);
}

static uint32_t adapt_bias(uint32_t number, uint32_t handled, bool is_first)
{
    const uint32_t span = BASE - TMIN;
    number /= is_first ? DAMP : 2;
    number += number / handled;
    uint32_t bias = 0;
    for (; number > span * TMAX / 2; bias += BASE)
        number /= span;
    return bias + (span + 1) * number / (number + SKEW);
}

static uint32_t min_point_from(const label *name, uint32_t floor)
{
    uint32_t least = UINT32_MAX;
    for (uint32_t i = 0; i < name->count; i++) {
        if (name->points[i] >= floor && name->points[i] < least)
            least = name->points[i];
    }
    return least;
}

/* Encodes the non-ASCII code points in ascending order. Each is encoded as a delta that combines
 * its value and its position (RFC 3492, section 6.3). */
static void emit_insertions(output *out, const label *name)
{
    uint32_t bias = INITIAL_BIAS;
    uint32_t delta = 0;
    for (uint32_t floor = 0x80, handled = name->ascii_count; handled < name->count; delta++) {
        uint32_t point = min_point_from(name, floor);
        delta += (point - floor) * (handled + 1);
        floor = point + 1;
        for (uint32_t i = 0; i < name->count; i++) {
            delta += name->points[i] < point;
            if (name->points[i] != point)
                continue;
            emit_number(out, delta, bias);
            bias = adapt_bias(delta, handled + 1, handled == name->ascii_count);
            delta = 0;
            handled++;
        }
    }
}

static void emit_label(output *out, const label *name)
{
    bool is_ascii = name->ascii_count == name->count;
    for (const char *prefix = is_ascii ? "" : "xn--"; *prefix; prefix++)
        emit(out, (uint8_t)*prefix);
    for (uint32_t i = 0; i < name->count; i++) {
        if (name->points[i] < 0x80)
            emit(out, name->points[i]);
    }
    if (!is_ascii && name->ascii_count > 0)
        emit(out, '-');
    emit_insertions(out, name);
}

/* Returns whether a label is a number. A name must not end in such a label, because a resolver
 * would treat "127.1" or "0x7f000001" as an address, although neither looks like one. */
static bool is_number(const char *text)
{
    bool is_hex = strncmp(text, "0x", 2) == 0;
    text += is_hex ? 2 + strspn(text + 2, "0123456789abcdef") : strspn(text, "0123456789");
    return !*text || *text == '.';
}

static bool write_ascii(const pier__code_points *text, char ascii[PIER_NAME_SIZE])
{
    output out = {ascii};
    size_t start;
    size_t next = 0;
    do {
        label name;
        start = out.length;
        if (!read_label(text, next, &name))
            return false;
        emit_label(&out, &name);
        if (out.length - start > MAX_LABEL || out.length > MAX_NAME)
            return false;
        next += name.count;
        if (next < text->count)
            emit(&out, text->at[next++]);
    } while (next < text->count);
    ascii[out.length] = '\0';
    return !is_number(ascii + start);
}

pier_status pier_host_to_ascii(const char *host, char name[PIER_NAME_SIZE])
{
    if (!host || !name)
        return PIER_INVALID;
    pier__code_points text;
    pier_status status =
        memchr(host, '\0', PIER_HOST_SIZE) ? pier__unicode_map(host, &text) : PIER_BAD_ADDRESS;
    if (status == PIER_OK && !write_ascii(&text, name))
        status = PIER_BAD_ADDRESS;
    if (status != PIER_OK)
        *name = '\0';
    return status;
}

pier_status pier_host_split(const char *text, uint16_t default_port, char host[PIER_HOST_SIZE],
                            uint16_t *port)
{
    if (!text || !host || !port)
        return PIER_INVALID;
    *host = '\0';
    *port = default_port;
    /* An IPv6 address contains colons. Its last colon introduces a port only if that colon follows
     * the closing bracket or the zone. */
    const char *colon = strrchr(text, ':');
    bool has_port = colon && (colon == strchr(text, ':') || colon[-1] == ']' ||
                              memchr(text, '%', (size_t)(colon - text)));
    size_t length = has_port ? (size_t)(colon - text) : strlen(text);
    uint32_t number = default_port;
    if (length >= PIER_HOST_SIZE ||
        (has_port && !pier__parse_decimal(colon + 1, UINT16_MAX, &number)))
        return PIER_BAD_ADDRESS;
    *port = (uint16_t)number;
    memcpy(host, text, length);
    host[length] = '\0';

    char ascii[PIER_NAME_SIZE];
    pier_status status = pier_addr_parse(host, *port, &(pier_addr){0});
    return status == PIER_BAD_ADDRESS ? pier_host_to_ascii(host, ascii) : status;
}
