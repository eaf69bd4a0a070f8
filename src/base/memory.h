/* Memory allocation through the application's allocator, accounting of a loop's memory, and the
 * poisoning macros that let AddressSanitizer check pooled memory. */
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
#define PIER__IS_POISONED(memory) __asan_address_is_poisoned(memory)
#else
#define PIER__POISON(memory, size) ((void)0)
#define PIER__UNPOISON(memory, size) ((void)0)
#define PIER__IS_POISONED(memory) false
#endif

enum { PIER__CACHE_LINE = 64 };

/* Copies the application's allocator, or uses malloc() and free() if `given` is NULL. Fails with
 * PIER_INVALID if a function of `given` is NULL. */
pier_status pier__allocator_init(pier_allocator *allocator, const pier_allocator *given);

static inline void *pier__allocate(const pier_allocator *allocator, size_t size)
{
    return allocator->allocate(allocator->context, size);
}

void *pier__allocate_zeroed(const pier_allocator *allocator, size_t size);

/* Frees `memory`, or does nothing if it is NULL. `allocator` may itself be stored inside
 * `memory`. */
void pier__deallocate(const pier_allocator *allocator, void *memory, size_t size);

/* Moves the contents of `memory` to a larger block, and returns that block. If the allocation
 * fails, returns NULL and `memory` stays valid. */
void *pier__reallocate(const pier_allocator *allocator, void *memory, size_t size, size_t new_size);

/* Grows an array from malloc(), so that it has space for `count` + 1 items. This is for code on
 * pool threads, which cannot use the loop's allocator. Returns the array, which may have moved. If
 * memory runs out, returns NULL and `items` stays valid. */
void *pier__array_reserve(void *items, size_t count, size_t *capacity, size_t item_size);

/* A loop's memory footprint: how many bytes the loop holds in buffers and slabs, and its recent
 * peaks. The footprint shows when a burst of activity is over, so that the heap can be trimmed. A
 * period is the time from one trim of the loop to the next (see loop/trim.c). */
typedef struct pier__footprint {
    pier_allocator allocator;
    size_t bytes;
    size_t recent_peak;         /* the most bytes that were needed in this period */
    size_t peak;                /* the most bytes that were needed since the last burst ended */
    size_t burst_end_threshold; /* a burst is over if fewer bytes than this are needed */
} pier__footprint;

/* Allocate and free memory with the footprint's allocator, and count that memory. */
void *pier__footprint_allocate(pier__footprint *footprint, size_t size);
void pier__footprint_release(pier__footprint *footprint, void *memory, size_t size);

/* Start and stop counting memory that other code has allocated from the heap for the loop. */
void pier__footprint_add(pier__footprint *footprint, size_t size);
void pier__footprint_subtract(pier__footprint *footprint, size_t size);

/* Raises the peaks as if the loop held `size` more bytes at this moment. The bytes are not added to
 * `bytes`. */
void pier__footprint_note(pier__footprint *footprint, size_t size);

/* Records that `size` bytes, which have just been freed, were not needed in this period. This
 * lowers `recent_peak`. */
void pier__footprint_discount(pier__footprint *footprint, size_t size);

/* Ends the current period. If a burst is over, returns the number of bytes by which the need has
 * fallen from the peak. Those bytes have been freed to the C library's heap. Returns 0 if no burst
 * has ended, or if the application has its own allocator. */
size_t pier__footprint_end_period(pier__footprint *footprint);

/* Like pier__footprint_end_period(), for a loop that is about to free all of its memory. */
size_t pier__footprint_last_burst(const pier__footprint *footprint);

static inline size_t pier__min_size(size_t size, size_t limit)
{
    return size < limit ? size : limit;
}

static inline uint64_t pier__min_u64(uint64_t one, uint64_t other)
{
    return one < other ? one : other;
}

static inline pier_time pier__min_time(pier_time one, pier_time other)
{
    return one < other ? one : other;
}

#endif
