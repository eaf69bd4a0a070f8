/* Trimming the heap. Unless malloc_trim() is called, glibc returns only the free memory at the top
 * of its heap to the OS. The allocators of musl, macOS and the BSDs return free pages from
 * anywhere. */
#include "base/heap.h"

#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#ifdef __GLIBC__
#include <malloc.h>
#endif

size_t pier__resident_bytes(void)
{
    char pages[64] = ""; /* the total number of pages, then the resident number */
    int fd = open("/proc/self/statm", O_RDONLY | O_CLOEXEC);
    if (fd < 0)
        return 0;
    const char *resident = read(fd, pages, sizeof pages - 1) > 0 ? strchr(pages, ' ') : NULL;
    close(fd);
    return resident ? strtoul(resident, NULL, 10) * (size_t)sysconf(_SC_PAGESIZE) : 0;
}

void pier__heap_trim(void)
{
#ifdef __GLIBC__
    malloc_trim(0);
#endif
}
