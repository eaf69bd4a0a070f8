/* The one spelling that a host name has beyond ASCII, as in a browser (UTS #46). */
#ifndef PIER_NET_IDNA_MAP_H
#define PIER_NET_IDNA_MAP_H

#include "base/unicode.h"

/* Decodes UTF-8 that fits PIER_HOST_SIZE, and gives it that spelling. PIER_BAD_ADDRESS: the text is
 * broken, or has a character that no name has. It can also fail as pier__unicode_normalise() does.
 */
pier_status pier__unicode_map(const char *text, pier__points *into);

#endif
