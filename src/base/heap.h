/* The C library's heap. Each platform defines this. */
#ifndef PIER_BASE_HEAP_H
#define PIER_BASE_HEAP_H

#include <stddef.h>

/* The process's resident memory in bytes, or 0 if that is not known. */
size_t pier__resident_bytes(void);

/* Asks the heap to give its free pages back to the OS. One block that is still in use can keep a
 * heap from doing that by itself. Any thread. */
void pier__heap_trim(void);

#endif
