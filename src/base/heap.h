/* Measuring and trimming the C library's heap. Each platform defines these functions. */
#ifndef PIER_BASE_HEAP_H
#define PIER_BASE_HEAP_H

#include <stddef.h>

/* Returns the process's resident memory in bytes, or 0 if the amount is not known. */
size_t pier__resident_bytes(void);

/* Asks the heap to return its free pages to the OS, as malloc_trim() does. A single block that is
 * still in use can prevent a heap from doing so by itself. Any thread may call this function. */
void pier__heap_trim(void);

#endif
