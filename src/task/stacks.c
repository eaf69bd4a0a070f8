/* The pool of task stacks. It has one list for each size, with the most recently used stack first,
 * because that stack's pages are the most likely to be in the CPU's cache. */
#include "task/stacks.h"

#include "base/builtins.h"
#include "loop/timer.h"

#define PERIOD PIER_SECOND

/* The sizes are the powers of two from 64 KiB to PIER_MAX_STACK. */
enum { MIN_SIZE_BITS = 16, SIZE_COUNT = 15 };
_Static_assert(1 << (MIN_SIZE_BITS + SIZE_COUNT - 1) == PIER_MAX_STACK, "a size has no list");

/* Freeing this many stacks takes about a millisecond. */
enum { STACKS_PER_TRIM = 128 };

typedef struct pool {
    pier__loop_part part;
    pier_loop *loop;
    pier__list idle[SIZE_COUNT];
    size_t idle_count;
    uint64_t period; /* the number of trims so far */
    pier__timer trim;
} pool;

static pier__task_stack *stack_of(pier__link *link)
{
    return PIER__CONTAINER_OF(link, pier__task_stack, link);
}

static pool *pool_of(const pier_loop *loop)
{
    return PIER__CONTAINER_OF(loop->task_stacks, pool, part);
}

static size_t index_for(uint32_t size)
{
    return size <= 1U << MIN_SIZE_BITS ? 0 : pier__highest_bit(size - 1) + 1 - MIN_SIZE_BITS;
}

/* Frees up to `limit` of the stacks that became idle before `period`, and returns their number. */
static size_t free_idle(pool *self, uint64_t period, size_t limit)
{
    size_t count = 0;
    for (pier__list *list = self->idle; list < self->idle + SIZE_COUNT; list++) {
        for (; count < limit && !pier__list_empty(list); count++) {
            pier__task_stack *oldest = stack_of(list->first->previous);
            if (oldest->idle_since >= period)
                break;
            pier__list_remove(list, &oldest->link);
            pier__fiber_destroy(&oldest->fiber);
            pier__pooled_free(oldest);
        }
    }
    self->idle_count -= count;
    return count;
}

static void on_trim(pier__timer *timer)
{
    pool *self = PIER__CONTAINER_OF(timer, pool, trim);
    if (free_idle(self, self->period, STACKS_PER_TRIM) == STACKS_PER_TRIM) {
        pier__timer_start(self->loop, timer, 1); /* continue in the next pass */
        return;
    }
    self->period++;
    if (self->idle_count > 0)
        pier__timer_start(self->loop, timer, PERIOD);
}

static void free_pool(pier__loop_part *part)
{
    pool *self = PIER__CONTAINER_OF(part, pool, part);
    free_idle(self, UINT64_MAX, SIZE_MAX);
    pier__pooled_free(self);
}

static pier_status ensure_pool(pier_loop *loop)
{
    if (loop->task_stacks)
        return PIER_OK;
    pool *self = pier__pooled_alloc(loop->buffers, sizeof *self);
    if (!self)
        return PIER_NO_MEMORY;
    *self = (pool){{free_pool}, loop, .trim = pier__timer_for(on_trim)};
    loop->task_stacks = &self->part;
    return PIER_OK;
}

static pier_status create(pool *self, uint32_t size, void (*main)(pier__fiber *fiber),
                          pier__task_stack **stack)
{
    pier__task_stack *created = pier__pooled_alloc(self->loop->buffers, sizeof *created);
    if (!created)
        return PIER_NO_MEMORY;
    *created = (pier__task_stack){.size = size};
    pier_status status = pier__fiber_init(&created->fiber, size, main);
    /* Idle stacks of other sizes may be what has used up the address space. */
    if (status == PIER_NO_MEMORY && free_idle(self, UINT64_MAX, SIZE_MAX) > 0)
        status = pier__fiber_init(&created->fiber, size, main);
    if (status == PIER_OK)
        *stack = created;
    else
        pier__pooled_free(created);
    return status;
}

pier_status pier__task_stack_take(pier_loop *loop, uint32_t size, void (*main)(pier__fiber *fiber),
                                  pier__task_stack **stack)
{
    pier_status status = ensure_pool(loop);
    if (status != PIER_OK)
        return status;
    pool *self = pool_of(loop);
    size_t index = index_for(size);
    if (pier__list_empty(&self->idle[index]))
        return create(self, 1U << (MIN_SIZE_BITS + index), main, stack);
    self->idle_count--;
    *stack = stack_of(pier__list_pop(&self->idle[index]));
    return PIER_OK;
}

void pier__task_stack_put(pier_loop *loop, pier__task_stack *stack)
{
    pool *self = pool_of(loop);
    pier__list *list = &self->idle[index_for(stack->size)];
    stack->idle_since = self->period;
    pier__list_push(list, &stack->link);
    list->first = &stack->link; /* the list is circular, so this moves the stack to the front */
    self->idle_count++;
    if (!pier__timer_is_set(&self->trim))
        pier__timer_start(loop, &self->trim, PERIOD);
}
