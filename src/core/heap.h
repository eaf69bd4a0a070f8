/* The C library's heap. Each platform defines this. */
#ifndef PIER_CORE_HEAP_H
#define PIER_CORE_HEAP_H

/* Asks the heap to give its free pages back to the OS. One block that is still in use can keep a
 * heap from doing that by itself. Any thread. */
void pier__heap_trim(void);

#endif
