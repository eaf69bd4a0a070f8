/* UTF-8, one code point at a time. Surrogates count as code points here, as in WTF-8, because a
 * Windows file name may contain one. A caller that needs valid Unicode refuses them itself. */
#ifndef PIER_BASE_UTF8_H
#define PIER_BASE_UTF8_H

#include <stddef.h>
#include <stdint.h>

/* Decodes the first code point of `text`, which has at least one byte. Returns the number of bytes
 * that it occupies, or 0 if they are ill-formed. */
size_t pier__utf8_decode(const char *text, size_t size, uint32_t *point);

/* Writes a code point as up to four bytes, and returns their number. */
size_t pier__utf8_encode(char *into, uint32_t point);

#endif
