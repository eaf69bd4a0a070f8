/* Fault injection. rewire.py redirects each call that the library makes to a wrapper, whose name is
 * "faulty_" plus the call's name. The wrapper asks this module whether the call must fail. The
 * tests' own calls are not affected. */
#ifndef TEST_INJECT_H
#define TEST_INJECT_H

#include <pier.h>

#include <stdatomic.h>

typedef enum fault_kind {
    NO_FAULT,
    INTERRUPTION,
    LACK_OF_MEMORY,
    LACK_OF_BUFFERS,
    LACK_OF_SPACE,
    LACK_OF_DESCRIPTORS,
    LACK_OF_THREADS,
    FAULT_KINDS,
} fault_kind;

/* Bit masks, for sets of fault kinds. */
enum {
    SIGNAL = 1 << INTERRUPTION,
    MEMORY = 1 << LACK_OF_MEMORY,
    BUFFERS = 1 << LACK_OF_BUFFERS,
    SPACE = 1 << LACK_OF_SPACE,
    DESCRIPTORS = 1 << LACK_OF_DESCRIPTORS,
    THREADS = 1 << LACK_OF_THREADS,
};

typedef struct fallible {
    const char *name;
    /* A status that pier may report instead of the fault kind's usual status. */
    pier_status alternate;
    /* For each kind, the calls since arm() that could fail in that way. */
    atomic_uint made[FAULT_KINDS];
    atomic_bool was_failed; /* whether a call was made to fail since arm() */
    bool was_reached;
    struct fallible *next;
} fallible;

/* The list of all functions that have wrappers. */
extern fallible *fallibles;

#define TAKES_A_SEMICOLON _Static_assert(true, "")

#define FALLIBLE_AS(call, status)                                                                  \
    static fallible call##_calls = {#call, status};                                                \
    __attribute__((constructor)) static void register_##call(void)                                 \
    {                                                                                              \
        call##_calls.next = fallibles;                                                             \
        fallibles = &call##_calls;                                                                 \
    }                                                                                              \
    TAKES_A_SEMICOLON
#define FALLIBLE(call) FALLIBLE_AS(call, PIER_OK)

typedef struct fault {
    fallible *call; /* if NULL, calls are only counted */
    fault_kind kind;
    unsigned after; /* the number of calls that succeed first */
    bool persists;  /* for a while afterwards, every call that can fail in this way fails */
} fault;

/* Selects the fault to inject. No thread of the library may be running. */
void arm(fault wanted);
void disarm(void);

/* Returns how many calls were made to fail since arm(). */
unsigned injected_faults(void);

/* Whether `status` is the `alternate` status of a call that was made to fail. */
bool is_alternate_status(int64_t status);

/* Counts a call that can fail in the ways that `kinds` lists. Returns the fault to inject, or
 * NO_FAULT. Any thread may call this. */
fault_kind choose_fault(fallible *call, unsigned kinds);

/* Like choose_fault(), but sets errno or the Windows last error, and returns whether the call must
 * fail. Each platform has its own implementation. */
bool fails(fallible *call, unsigned kinds);

/* The loop's allocator. It injects faults, and otherwise uses the fixture's allocator. */
extern const pier_allocator faulty_allocator;

/* The number of blocks from malloc() and similar functions that the library has not freed. */
extern atomic_long blocks_held;
void *track_block(void *block);

/* Whether counting descriptors is fast enough to do after every run. */
extern const bool counts_descriptors_quickly;

/* PARAMETERS_N turns N types into a wrapper's parameter list. ARGUMENTS_N is the matching argument
 * list. */
#define PARAMETERS_1(type) type a1
#define PARAMETERS_2(type, ...) type a2, PARAMETERS_1(__VA_ARGS__)
#define PARAMETERS_3(type, ...) type a3, PARAMETERS_2(__VA_ARGS__)
#define PARAMETERS_4(type, ...) type a4, PARAMETERS_3(__VA_ARGS__)
#define PARAMETERS_5(type, ...) type a5, PARAMETERS_4(__VA_ARGS__)
#define PARAMETERS_6(type, ...) type a6, PARAMETERS_5(__VA_ARGS__)
#define PARAMETERS_7(type, ...) type a7, PARAMETERS_6(__VA_ARGS__)
#define PARAMETERS_8(type, ...) type a8, PARAMETERS_7(__VA_ARGS__)
#define PARAMETERS_9(type, ...) type a9, PARAMETERS_8(__VA_ARGS__)
#define PARAMETERS_10(type, ...) type a10, PARAMETERS_9(__VA_ARGS__)
#define PARAMETERS_11(type, ...) type a11, PARAMETERS_10(__VA_ARGS__)
#define ARGUMENTS_1 a1
#define ARGUMENTS_2 a2, ARGUMENTS_1
#define ARGUMENTS_3 a3, ARGUMENTS_2
#define ARGUMENTS_4 a4, ARGUMENTS_3
#define ARGUMENTS_5 a5, ARGUMENTS_4
#define ARGUMENTS_6 a6, ARGUMENTS_5
#define ARGUMENTS_7 a7, ARGUMENTS_6
#define ARGUMENTS_8 a8, ARGUMENTS_7
#define ARGUMENTS_9 a9, ARGUMENTS_8
#define ARGUMENTS_10 a10, ARGUMENTS_9
#define ARGUMENTS_11 a11, ARGUMENTS_10

/* Begins the definition of a wrapper. It also defines a pointer to the wrapper, because Windows
 * code calls most imported functions through a pointer. */
#define WRAPPER(result, call, ...)                                                                 \
    result faulty_##call(__VA_ARGS__);                                                             \
    result (*const faulty_pointer_to_##call)(__VA_ARGS__) = faulty_##call;                         \
    result faulty_##call(__VA_ARGS__)

/* Defines a whole wrapper, which either makes the call or returns `failure`. */
#define FORWARD(result, failure, kinds, call, count, ...)                                          \
    WRAPPER(result, call, PARAMETERS_##count(__VA_ARGS__))                                         \
    {                                                                                              \
        return fails(&call##_calls, kinds) ? (failure) : call(ARGUMENTS_##count);                  \
    }                                                                                              \
    TAKES_A_SEMICOLON
#define WRAP(result, failure, kinds, call, ...)                                                    \
    FALLIBLE(call);                                                                                \
    FORWARD(result, failure, kinds, call, __VA_ARGS__)

#endif
