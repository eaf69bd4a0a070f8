/* Benchmark helpers: clocks, CPU affinity, statistics and fatal errors. */
#ifndef BENCH_MEASURE_H
#define BENCH_MEASURE_H

#include <stdbool.h>
#include <stddef.h>
#include <time.h>

__attribute__((noreturn)) void give_up(const char *what);

static inline void require(bool condition, const char *what)
{
    if (!condition)
        give_up(what);
}

/* Returns zeroed memory. Exits if there is none. */
void *allocate(size_t count, size_t size);

double microseconds(clockid_t clock);

/* Pins this thread to one core. `index` counts among the cores that the first caller was allowed to
 * use, and -1 allows all of those cores again. New threads and processes inherit the setting. */
bool use_core(int index, int policy);

/* Returns the value below which `fraction` of the values lie. Sorts `values`. */
double quantile(double *values, size_t count, double fraction);

/* The contestants. The control is a second run of the peer, so its ratio shows the noise. */
enum { PIER, PEER, CONTROL, CONTESTANTS };

enum { MAX_SAMPLES = 100 };

/* Costs in microseconds. Samples with the same index were taken one directly after another. */
typedef struct samples {
    double cost[CONTESTANTS][MAX_SAMPLES];
    size_t count;
} samples;

void print_heading(const char *title, const char *peer);

/* Prints the median costs, and the median and quartiles of the paired ratios. */
void print_row(const char *name, samples *taken);

#endif
