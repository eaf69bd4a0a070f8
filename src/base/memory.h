/* The allocator hooks, a count of what a loop holds, and marks that let AddressSanitizer see into
 * pooled memory. */
#ifndef PIER_BASE_MEMORY_H
#define PIER_BASE_MEMORY_H

#include <pier/status.h>

#if defined(__SANITIZE_ADDRESS__)
#define PIER__ASAN
#elif defined(__has_feature)
#if __has_feature(address_sanitizer)
#define PIER__ASAN
#endif
#endif

#ifdef PIER__ASAN
#include <sanitizer/asan_interface.h>
#define PIER__POISON(memory, size) ASAN_POISON_MEMORY_REGION(memory, size)
#define PIER__UNPOISON(memory, size) ASAN_UNPOISON_MEMORY_REGION(memory, size)
#else
#define PIER__POISON(memory, size) ((void)0)
#define PIER__UNPOISON(memory, size) ((void)0)
#endif

enum { PIER__CACHE_LINE = 64 };

/* Copies the user's hooks, or the default ones for NULL. */
pier_status pier__allocator_init(pier_allocator *allocator, const pier_allocator *given);

static inline void *pier__allocate(const pier_allocator *allocator, size_t size)
{
    return allocator->allocate(allocator->context, size);
}

void *pier__allocate_zeroed(const pier_allocator *allocator, size_t size);

/* NULL is ignored. `memory` may be what holds `allocator`. */
void pier__deallocate(const pier_allocator *allocator, void *memory, size_t size);

/* Moves `memory` into a larger block. Returns NULL, and keeps `memory`, if there is none. */
void *pier__reallocate(const pier_allocator *allocator, void *memory, size_t size, size_t new_size);

/* For an array from malloc, as pool threads keep. Returns it with room for one more than `count`,
 * or NULL, and then keeps it. */
void *pier__array_reserve(void *items, size_t count, size_t *capacity, size_t item_size);

/* How much memory a loop holds in buffers and slabs, and how much it has held. That tells when a
 * burst is over. A period lasts from one trim to the next. */
typedef struct pier__footprint {
    pier_allocator allocator;
    size_t bytes;
    size_t recent_peak;         /* the most that was needed in this period */
    size_t peak;                /* the most since the last burst ended */
    size_t burst_end_threshold; /* a burst is over if less than this is needed */
} pier__footprint;

void *pier__footprint_allocate(pier__footprint *footprint, size_t size);
void pier__footprint_release(pier__footprint *footprint, void *memory, size_t size);

/* Counts memory that other code has taken from the heap on the loop's behalf, or stops counting it.
 */
void pier__footprint_add(pier__footprint *footprint, size_t size);
void pier__footprint_subtract(pier__footprint *footprint, size_t size);

/* Notes that the loop holds `size` more bytes at this moment, which it does not count. */
void pier__footprint_note(pier__footprint *footprint, size_t size);

/* Notes that `size` bytes, which have just been released, were not needed in this period. */
void pier__footprint_discount(pier__footprint *footprint, size_t size);

/* If a burst is over, returns how many bytes of it have gone back to the C library's heap. */
size_t pier__footprint_end_period(pier__footprint *footprint);

/* The same, for freeing all that is left. */
size_t pier__footprint_last_burst(const pier__footprint *footprint);

static inline size_t pier__min_size(size_t size, size_t limit)
{
    return size < limit ? size : limit;
}

#endif
