/* Memory allocation through the application's allocator, and accounting of a loop's memory. */
#include "base/memory.h"

#include <stdlib.h>
#include <string.h>

/* A burst is over when the need has fallen below the peak by more than peak / BURST_DIVISOR, and
 * also by more than MIN_BURST_BYTES. A smaller fall does not justify a trim, which traverses the
 * whole heap. */
enum { BURST_DIVISOR = 4, MIN_BURST_BYTES = 1024 * 1024 };

static void *default_allocate(void *context, size_t size)
{
    (void)context;
    return malloc(size);
}

static void default_release(void *context, void *memory, size_t size)
{
    (void)context;
    (void)size;
    free(memory);
}

pier_status pier__allocator_init(pier_allocator *allocator, const pier_allocator *given)
{
    *allocator = given ? *given : (pier_allocator){default_allocate, default_release, NULL};
    return allocator->allocate && allocator->release ? PIER_OK : PIER_INVALID;
}

void *pier__allocate_zeroed(const pier_allocator *allocator, size_t size)
{
    void *memory = pier__allocate(allocator, size);
    return memory ? memset(memory, 0, size) : NULL;
}

void pier__deallocate(const pier_allocator *allocator, void *memory, size_t size)
{
    if (!memory)
        return;
    PIER__UNPOISON(memory, size);
    allocator->release(allocator->context, memory, size);
}

void *pier__reallocate(const pier_allocator *allocator, void *memory, size_t size, size_t new_size)
{
    void *larger = pier__allocate(allocator, new_size);
    if (larger && memory) {
        memcpy(larger, memory, size);
        pier__deallocate(allocator, memory, size);
    }
    return larger;
}

void *pier__array_reserve(void *items, size_t count, size_t *capacity, size_t item_size)
{
    enum { FIRST_CAPACITY = 16 };
    if (count < *capacity)
        return items;
    size_t larger = count ? 2 * count : FIRST_CAPACITY;
    void *grown = larger <= SIZE_MAX / item_size ? realloc(items, larger * item_size) : NULL;
    if (grown)
        *capacity = larger;
    return grown;
}

static void set_peak(pier__footprint *footprint, size_t peak)
{
    size_t fall = peak / BURST_DIVISOR > MIN_BURST_BYTES ? peak / BURST_DIVISOR : MIN_BURST_BYTES;
    footprint->peak = peak;
    footprint->burst_end_threshold = peak - pier__min_size(fall, peak);
}

void pier__footprint_note(pier__footprint *footprint, size_t size)
{
    if (footprint->bytes + size > footprint->recent_peak)
        footprint->recent_peak = footprint->bytes + size;
    if (footprint->recent_peak > footprint->peak)
        set_peak(footprint, footprint->recent_peak);
}

void pier__footprint_add(pier__footprint *footprint, size_t size)
{
    footprint->bytes += size;
    pier__footprint_note(footprint, 0);
}

void pier__footprint_subtract(pier__footprint *footprint, size_t size)
{
    footprint->bytes -= size;
}

void *pier__footprint_allocate(pier__footprint *footprint, size_t size)
{
    void *memory = pier__allocate(&footprint->allocator, size);
    pier__footprint_add(footprint, memory ? size : 0);
    return memory;
}

void pier__footprint_release(pier__footprint *footprint, void *memory, size_t size)
{
    pier__footprint_subtract(footprint, size);
    pier__deallocate(&footprint->allocator, memory, size);
}

void pier__footprint_discount(pier__footprint *footprint, size_t size)
{
    footprint->recent_peak -= size;
}

/* If the application has its own allocator, the application decides what happens to free memory. */
static bool uses_heap(const pier__footprint *footprint)
{
    return footprint->allocator.release == default_release;
}

size_t pier__footprint_end_period(pier__footprint *footprint)
{
    size_t fall = footprint->recent_peak < footprint->burst_end_threshold
                      ? footprint->peak - footprint->recent_peak
                      : 0;
    if (fall > 0)
        set_peak(footprint, footprint->recent_peak);
    footprint->recent_peak = footprint->bytes;
    return uses_heap(footprint) ? fall : 0;
}

size_t pier__footprint_last_burst(const pier__footprint *footprint)
{
    return footprint->burst_end_threshold > 0 && uses_heap(footprint) ? footprint->peak : 0;
}
