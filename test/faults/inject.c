/* Chooses the call that fails. This file also wraps the allocation functions, which are the same on
 * every platform. */
#include "inject.h"

#include "fixture.h"

#include <stdlib.h>

/* The duration of a persistent fault. It is long enough to tell spinning from pausing. The fault
 * ends by itself, because some work simply waits for that. */
#define SHORTAGE (20 * MS)

fallible *fallibles;
atomic_long blocks_held;

static fault armed;
static atomic_bool is_armed;
static atomic_uint injected_count;
static _Atomic pier_time shortage_ends;

void arm(fault wanted)
{
    for (fallible *each = fallibles; each; each = each->next) {
        for (int kind = 0; kind < FAULT_KINDS; kind++)
            each->made[kind] = 0;
        each->was_failed = false;
    }
    armed = wanted;
    injected_count = 0;
    shortage_ends = 0;
    is_armed = true;
}

void disarm(void)
{
    is_armed = false;
}

unsigned injected_faults(void)
{
    return injected_count;
}

bool is_alternate_status(int64_t status)
{
    const fallible *each = fallibles;
    while (each && !(each->was_failed && each->alternate == status))
        each = each->next;
    return each != NULL;
}

fault_kind choose_fault(fallible *call, unsigned kinds)
{
    if (!is_armed)
        return NO_FAULT;
    bool is_due = false;
    for (fault_kind kind = 0; kind < FAULT_KINDS; kind++) {
        if ((kinds & 1U << kind) && call->made[kind]++ == armed.after)
            is_due |= call == armed.call && kind == armed.kind;
    }
    if (is_due && armed.persists)
        shortage_ends = os_clock() + SHORTAGE;
    if (!is_due && !((kinds & 1U << armed.kind) && shortage_ends && os_clock() < shortage_ends))
        return NO_FAULT;
    call->was_failed = true;
    injected_count++;
    return armed.kind;
}

FALLIBLE(allocator);

static void *allocate(void *context, size_t size)
{
    return choose_fault(&allocator_calls, MEMORY) ? NULL
                                                  : counting_allocator.allocate(context, size);
}

static void release(void *context, void *memory, size_t size)
{
    counting_allocator.release(context, memory, size);
}

const pier_allocator faulty_allocator = {allocate, release, NULL};

void *track_block(void *block)
{
    blocks_held += block != NULL;
    return block;
}

FALLIBLE(malloc);
WRAPPER(void *, malloc, size_t size)
{
    return fails(&malloc_calls, MEMORY) ? NULL : track_block(malloc(size));
}

FALLIBLE(calloc);
WRAPPER(void *, calloc, size_t count, size_t size)
{
    return fails(&calloc_calls, MEMORY) ? NULL : track_block(calloc(count, size));
}

FALLIBLE(realloc);
WRAPPER(void *, realloc, void *block, size_t size)
{
    if (fails(&realloc_calls, MEMORY))
        return NULL;
    return block ? realloc(block, size) : track_block(malloc(size));
}

WRAPPER(void, free, void *block)
{
    blocks_held -= block != NULL;
    free(block);
}
