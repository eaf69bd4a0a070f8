/* IDNA mapping: the canonical spelling of a host name with non-ASCII characters, as in a browser
 * (UTS #46). */
#ifndef PIER_NET_IDNA_MAP_H
#define PIER_NET_IDNA_MAP_H

#include "base/unicode.h"

/* Decodes `text`, which is UTF-8 and must fit in PIER_HOST_SIZE bytes, and stores its canonical
 * spelling in `into`. Returns PIER_BAD_ADDRESS if the text is not valid UTF-8, or has a character
 * that is not allowed in a host name. It can also fail with any status of
 * pier__unicode_normalise(). */
pier_status pier__unicode_map(const char *text, pier__code_points *into);

#endif
