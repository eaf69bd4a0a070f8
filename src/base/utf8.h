/* Decoding and encoding UTF-8, one code point at a time. Surrogates are accepted as code points, as
 * in WTF-8, because a Windows file name may contain a surrogate. A caller that needs valid Unicode
 * must reject surrogates itself. */
#ifndef PIER_BASE_UTF8_H
#define PIER_BASE_UTF8_H

#include <stddef.h>
#include <stdint.h>

/* Decodes the first code point of `text`, which has at least one byte. Returns the number of bytes
 * that the code point occupies, or 0 if the bytes are ill-formed. */
size_t pier__utf8_decode(const char *text, size_t size, uint32_t *point);

/* Encodes a code point as one to four bytes, and returns the number of bytes. */
size_t pier__utf8_encode(char *into, uint32_t point);

#endif
