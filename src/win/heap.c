/* Trims the heap, to return free memory to the OS. Windows decommits large free blocks by itself,
 * but its low-fragmentation heap keeps caches of small blocks until it is asked to release them. */
#include "base/heap.h"

#include "win/wine.h"

#include <malloc.h>
#include <psapi.h>

/* HeapOptimizeResources and its argument are missing from older MinGW-w64 headers. */
enum { OPTIMIZE_RESOURCES = 3, OPTIMIZE_VERSION = 1 };

enum { PAGE = 4096 };

/* Keeps the first and last pages of the free block, because the heap stores its own records
 * there. */
static void discard_inner_pages(char *start, size_t size)
{
    size_t skipped = 2 * (size_t)PAGE - (uintptr_t)start % PAGE;
    size_t pages = size > skipped ? (size - skipped) / PAGE : 0;
    if (pages > 1)
        VirtualAlloc(start + skipped, (pages - 1) * PAGE, MEM_RESET, PAGE_READWRITE);
}

/* Wine's heap releases only the end of each of its regions, and has no function that releases
 * more. */
static void discard_free_blocks(HANDLE heap)
{
    if (!HeapLock(heap))
        return;
    for (PROCESS_HEAP_ENTRY entry = {0}; HeapWalk(heap, &entry);) {
        if (entry.wFlags == 0) /* the block is free and committed */
            discard_inner_pages(entry.lpData, entry.cbData);
    }
    HeapUnlock(heap);
}

size_t pier__resident_bytes(void)
{
    PROCESS_MEMORY_COUNTERS counters;
    bool is_known = K32GetProcessMemoryInfo(GetCurrentProcess(), &counters, sizeof counters);
    return is_known ? counters.WorkingSetSize : 0;
}

void pier__heap_trim(void)
{
    HANDLE heap = (HANDLE)_get_heap_handle();
    struct {
        DWORD version, flags;
    } request = {OPTIMIZE_VERSION, 0};
    if (pier__is_wine())
        discard_free_blocks(heap);
    else
        HeapSetInformation(heap, (HEAP_INFORMATION_CLASS)OPTIMIZE_RESOURCES, &request,
                           sizeof request);
}
