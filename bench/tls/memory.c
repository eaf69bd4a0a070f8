/* Measures the memory of an idle TLS connection. It compares how much one side has allocated,
 * through OpenSSL's allocator and the loop's, with many connections and with few. Each block counts
 * at the size to which malloc rounded it. */
#include "measure.h"
#include "rows.h"

#include <malloc.h>
#include <stdio.h>
#include <stdlib.h>

enum { BASELINE = 200 };

typedef struct tally {
    double openssl, loop;
} tally;

/* Each thread has its own entry, so no lock is needed. The last entry is for threads that belong to
 * neither side. */
static tally held[SIDES + 1];
static bool is_counting; /* false while speed is measured */

static double size_of(void *memory)
{
    return (double)malloc_usable_size(memory);
}

static void *openssl_allocate(size_t size, const char *file, int line)
{
    (void)file;
    (void)line;
    void *memory = malloc(size);
    if (is_counting)
        held[current_side()].openssl += size_of(memory);
    return memory;
}

static void *openssl_resize(void *memory, size_t size, const char *file, int line)
{
    (void)file;
    (void)line;
    double before = is_counting ? size_of(memory) : 0;
    void *moved = realloc(memory, size);
    require(moved || size == 0, "allocating");
    if (is_counting)
        held[current_side()].openssl += size_of(moved) - before;
    return moved;
}

static void openssl_release(void *memory, const char *file, int line)
{
    (void)file;
    (void)line;
    if (is_counting)
        held[current_side()].openssl -= size_of(memory);
    free(memory);
}

void watch_openssl_memory(void)
{
    require(CRYPTO_set_mem_functions(openssl_allocate, openssl_resize, openssl_release),
            "replacing OpenSSL's allocator");
}

static void *loop_allocate(void *context, size_t size)
{
    (void)context;
    void *memory = malloc(size);
    held[current_side()].loop += size_of(memory);
    return memory;
}

static void loop_release(void *context, void *memory, size_t size)
{
    (void)context;
    (void)size;
    held[current_side()].loop -= size_of(memory);
    free(memory);
}

static tally weigh(setup measured, int side, placement where)
{
    setup other = {&with_openssl, measured.suite};
    pair both =
        side == SERVER ? make_pair(measured, other, where) : make_pair(other, measured, where);
    run_pair(&both, STAY, BASELINE);
    held[side] = (tally){0};
    is_counting = true;
    run_pair(&both, STAY, MAX_STAYING - BASELINE);
    is_counting = false;
    tally growth = held[side];
    free_pair(&both);
    return (tally){growth.openssl / (MAX_STAYING - BASELINE),
                   growth.loop / (MAX_STAYING - BASELINE)};
}

void print_memory_heading(const char *title, const char *peer)
{
    printf("\n%-44s %9s %9s %7s %15s %8s\n", title, "pier", peer, "ratio", "RELEASE_BUFFERS",
           "ratio");
}

void measure_idle_memory(const row *work, placement where)
{
    static const pier_allocator allocator = {loop_allocate, loop_release};
    int side = work->is_pier[SERVER] ? SERVER : CLIENT;
    tally pier = weigh((setup){&with_pier, work->suite, .allocator = &allocator}, side, where);
    tally plain = weigh((setup){&with_openssl, work->suite}, side, where);
    tally lean = weigh((setup){&with_openssl, work->suite, .releases_buffers = true}, side, where);
    double total = pier.openssl + pier.loop;
    printf("%-44s %9.0f %9.0f %7.2f %15.0f %8.2f\n", work->name, total, plain.openssl,
           plain.openssl / total, lean.openssl, lean.openssl / total);
    printf("    pier has %.0f from OpenSSL's allocator and %.0f from the loop's\n", pier.openssl,
           pier.loop);
}
