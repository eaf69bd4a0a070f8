/* Making the library's calls fail. rewire.py sends each to the function named "faulty_" and the
 * call's name, which asks here whether to go on. The tests' own calls are not affected. */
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

/* Sets of those. */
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
    pier_status alternate;         /* what pier may report in place of the kind's usual status */
    atomic_uint made[FAULT_KINDS]; /* calls since the last arming that could fail in each way */
    atomic_bool was_failed;        /* since then */
    bool was_reached;
    struct fallible *next;
} fallible;

/* All that the program has wrappers for. */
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
    fallible *call; /* NULL: calls are only counted */
    fault_kind kind;
    unsigned after; /* so many calls have succeeded */
    bool persists;  /* from then on, for a while, every call that can fail in this way does */
} fault;

/* No thread of the library's may be running. */
void arm(fault wanted);
void disarm(void);

/* How many calls have been failed since the arming. */
unsigned injected_faults(void);

/* Whether `status` is the `alternate` of one of those. */
bool is_alternate_status(int64_t status);

/* Counts a call that can fail in `kinds` of ways, and says how it is to. Any thread. */
fault_kind choose_fault(fallible *call, unsigned kinds);

/* The same, but it sets errno or the last error, and says only whether. Each platform has it. */
bool fails(fallible *call, unsigned kinds);

/* The loop's hooks, over the fixture's. */
extern const pier_allocator faulty_allocator;

/* Blocks from malloc and its kin that the library has not freed. */
extern atomic_long blocks_held;
void *track_block(void *block);

/* Whether counting descriptors is quick enough to do after every run. */
extern const bool counts_descriptors_quickly;

/* The parameters of a wrapper from their types, and the same as arguments. */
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

/* Begins the definition of a wrapper. Windows' code calls most functions through a pointer. */
#define WRAPPER(result, call, ...)                                                                 \
    result faulty_##call(__VA_ARGS__);                                                             \
    result (*const faulty_pointer_to_##call)(__VA_ARGS__) = faulty_##call;                         \
    result faulty_##call(__VA_ARGS__)

/* The whole of one that returns `failure` in place of making the call. */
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
