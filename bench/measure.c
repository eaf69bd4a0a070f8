/* Benchmark helpers: clocks, CPU affinity, statistics and fatal errors. */
#include "measure.h"

#include <sched.h>
#include <stdio.h>
#include <stdlib.h>

void give_up(const char *what)
{
    fprintf(stderr, "pier-bench: failed: %s\n", what);
    exit(EXIT_FAILURE);
}

void *allocate(size_t count, size_t size)
{
    void *memory = calloc(count, size);
    require(memory != NULL, "allocating");
    return memory;
}

double microseconds(clockid_t clock)
{
    struct timespec time;
    require(clock_gettime(clock, &time) == 0, "reading a clock");
    return (double)time.tv_sec * 1e6 + (double)time.tv_nsec / 1e3;
}

bool use_core(int index, int policy)
{
    static cpu_set_t allowed;
    if (CPU_COUNT(&allowed) == 0)
        require(sched_getaffinity(0, sizeof allowed, &allowed) == 0, "reading the affinity");
    cpu_set_t chosen = allowed;
    int seen = 0;
    for (size_t cpu = 0; index >= 0 && cpu < CPU_SETSIZE; cpu++) {
        if (CPU_ISSET(cpu, &allowed) && seen++ != index)
            CPU_CLR(cpu, &chosen);
    }
    return sched_setaffinity(0, sizeof chosen, &chosen) == 0 &&
           sched_setscheduler(0, policy, &(struct sched_param){0}) == 0;
}

static int compare(const void *one, const void *other)
{
    double difference = *(const double *)one - *(const double *)other;
    return (difference > 0) - (difference < 0);
}

double quantile(double *values, size_t count, double fraction)
{
    qsort(values, count, sizeof *values, compare);
    return values[(size_t)(fraction * (double)count)];
}

void print_heading(const char *title, const char *peer)
{
    printf("\n%-44s %9s %9s %7s %15s %8s\n", title, "pier", peer, "ratio", "quartiles", "control");
}

void print_row(const char *name, samples *taken)
{
    double ratios[MAX_SAMPLES];
    double controls[MAX_SAMPLES];
    size_t count = taken->count;
    for (size_t i = 0; i < count; i++) {
        ratios[i] = taken->cost[PEER][i] / taken->cost[PIER][i];
        controls[i] = taken->cost[PEER][i] / taken->cost[CONTROL][i];
    }
    printf("%-44s %9.2f %9.2f %7.2f %7.2f %7.2f %8.2f\n", name,
           quantile(taken->cost[PIER], count, 0.5), quantile(taken->cost[PEER], count, 0.5),
           quantile(ratios, count, 0.5), quantile(ratios, count, 0.25),
           quantile(ratios, count, 0.75), quantile(controls, count, 0.5));
}
