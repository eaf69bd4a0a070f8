/* Counts the library's steps. This file is compiled without coverage instrumentation. */
#include "counter.h"

#include <stdatomic.h>

enum { MORE = 10, MOST_GROWTH = 15, BYTES_PER_STEP = 16 };

static _Atomic uint64_t steps;

static void count_bytes(size_t size)
{
    atomic_fetch_add_explicit(&steps, size / BYTES_PER_STEP, memory_order_relaxed);
}

/* NOLINTBEGIN(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp): the tools' own names */
void __sanitizer_cov_trace_pc(void);
void __sanitizer_cov_trace_pc(void)
{
    count_bytes(BYTES_PER_STEP);
}

#define COUNT_SIZE(type, name, first_type, second_type)                                            \
    type __real_##name(first_type first, second_type second, size_t size);                         \
    type __wrap_##name(first_type first, second_type second, size_t size);                         \
    type __wrap_##name(first_type first, second_type second, size_t size)                          \
    {                                                                                              \
        count_bytes(size);                                                                         \
        return __real_##name(first, second, size);                                                 \
    }

COUNT_SIZE(int, memcmp, const void *, const void *)
COUNT_SIZE(void *, memcpy, void *, const void *)
COUNT_SIZE(void *, memmove, void *, const void *)
COUNT_SIZE(void *, memset, void *, int)

void *__real_memchr(const void *data, int byte, size_t size);
void *__wrap_memchr(const void *data, int byte, size_t size);
void *__wrap_memchr(const void *data, int byte, size_t size)
{
    void *found = __real_memchr(data, byte, size);
    count_bytes(found ? (size_t)((char *)found - (const char *)data) : size);
    return found;
}
/* NOLINTEND(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp) */

static size_t tallied;

static enum { FIRST_TO_LAST, LAST_TO_FIRST, AT_RANDOM, ORDERS } order;

void count_from_here(void)
{
    steps = 0;
}

static uint64_t count_steps(void (*work)(size_t count), size_t count)
{
    replace_loop((pier_loop_opts){0});
    tallied = 0;
    count_from_here();
    work(count);
    free_loop();
    return steps;
}

void assert_linear(void (*work)(size_t count), size_t count)
{
    uint64_t few = count_steps(work, count);
    uint64_t many = count_steps(work, MORE * count);
    print_message("%lu steps an item, and %.1f times the steps for ten times the items\n",
                  (unsigned long)(few / count), (double)many / (double)few);
    assert_in_range(many, few, MOST_GROWTH * few);
}

void assert_linear_in_any_order(void (*work)(size_t count), size_t count)
{
    for (order = FIRST_TO_LAST; order < ORDERS; order++)
        assert_linear(work, count);
}

size_t *shuffled(size_t count)
{
    size_t *numbers = scratch(count * sizeof *numbers);
    uint64_t seed = 1;
    for (size_t i = 0; i < count; i++) {
        size_t place = order == AT_RANDOM ? random_below(&seed, (uint32_t)i + 1) : i;
        numbers[i] = numbers[place];
        numbers[place] = order == LAST_TO_FIRST ? count - 1 - i : i;
    }
    return numbers;
}

void tally(void *user, const pier_result *result)
{
    (void)user;
    (void)result;
    tallied++;
}

void await_tally(size_t count)
{
    for (pier_time give_up = os_clock() + TEST_TIMEOUT; tallied < count;) {
        assert_true(os_clock() < give_up);
        pier_loop_step(loop, TEST_TIMEOUT);
    }
    tallied -= count;
}

static struct {
    void (*set_up)(void);
    pier_op (*start)(void);
    enum { BY_CANCELS, BY_DEADLINES, BY_CANCELS_AND_STEPS, WAYS } way;
} interrupts;

static void start_and_interrupt(size_t count)
{
    interrupts.set_up();
    count_from_here();
    pier_op *ids = scratch(count * sizeof *ids);
    for (size_t i = 0; i < count; i++) {
        ids[i] = interrupts.start();
        assert_true(ids[i] > 0);
    }
    pier_loop_step(loop, 0);
    const size_t *turns = shuffled(count);
    for (size_t i = 0; i < count; i++) {
        if (interrupts.way == BY_DEADLINES)
            pier_timeout(loop, ids[turns[i]], 0);
        else
            pier_cancel(loop, ids[turns[i]]);
        if (interrupts.way == BY_CANCELS_AND_STEPS)
            pier_loop_step(loop, 0);
    }
    await_tally(count);
}

void assert_interrupts_are_linear(void (*set_up)(void), pier_op (*start)(void), size_t count)
{
    interrupts.set_up = set_up;
    interrupts.start = start;
    for (interrupts.way = BY_CANCELS; interrupts.way < WAYS; interrupts.way++)
        assert_linear_in_any_order(start_and_interrupt, count);
}
