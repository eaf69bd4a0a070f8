/* Trimming the heap. glibc gives back only the free memory at the top of its heap, unless it is
 * asked. The allocators of musl, macOS and the BSDs give back free pages anywhere. */
#include "core/heap.h"

#include <stdlib.h>

#ifdef __GLIBC__
#include <malloc.h>
#endif

void pier__heap_trim(void)
{
#ifdef __GLIBC__
    malloc_trim(0);
#endif
}
