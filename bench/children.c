/* Measures what many child processes cost the parent: spawning them, running them all at once, and
 * reaping them. Each child is a `cat` that reads one shared pipe, so all of them exit when the pipe
 * is closed. */
#include "measure.h"

#include <pier.h>

#include <dirent.h>
#include <poll.h>
#include <stdio.h>
#include <sys/wait.h>

enum { FEW = 400, MANY = 4000, RUNS = 5 };

static size_t started;

static void on_ended(void *user, const pier_result *result)
{
    (void)user;
    require(result->status == PIER_OK && result->exit_code == 0, "waiting for a child");
    pier_process_close(result->process, NULL, NULL);
}

static void on_spawned(void *waits, const pier_result *result)
{
    require(result->status == PIER_OK, "starting a child");
    started++;
    if (*(const bool *)waits)
        pier_process_wait(result->process, on_ended, NULL);
    else
        pier_process_close(result->process, NULL, NULL);
}

static int count_threads(void)
{
    DIR *tasks = opendir("/proc/self/task");
    require(tasks != NULL, "listing the threads");
    int count = 0;
    for (const struct dirent *entry; (entry = readdir(tasks));)
        count += entry->d_name[0] != '.';
    closedir(tasks);
    return count;
}

static void await_reaper(void)
{
    while (waitid(P_ALL, 0, &(siginfo_t){0}, WEXITED | WNOHANG | WNOWAIT) == 0)
        poll(NULL, 0, 10);
}

/* Returns the CPU time in milliseconds. `*threads` receives the number of threads while all the
 * children are running. */
static double run(size_t count, bool waits, int *threads)
{
    pier_loop *loop;
    pier_native ends[2];
    require(pier_loop_new(NULL, &loop) == PIER_OK &&
                pier_native_pipe(loop, &ends[0], &ends[1]) == PIER_OK,
            "making a loop");
    const pier_spawn_opts *opts =
        PIER_OPTS(pier_spawn_opts, .input = {PIER_TO_NATIVE, .native = ends[0]});
    double began = microseconds(CLOCK_PROCESS_CPUTIME_ID);
    started = 0;
    for (size_t i = 0; i < count; i++)
        pier_spawn(loop, (const char *[]){"cat", NULL}, opts, on_spawned, &waits);
    while (started < count)
        pier_loop_step(loop, PIER_FOREVER);
    *threads = count_threads();
    pier_native_close(loop, ends[0]);
    pier_native_close(loop, ends[1]);
    pier_loop_run(loop);
    pier_loop_free(loop);
    await_reaper();
    return (microseconds(CLOCK_PROCESS_CPUTIME_ID) - began) / 1000;
}

static void print_cost(size_t count, bool waits)
{
    double times[RUNS];
    int threads;
    for (size_t i = 0; i < RUNS; i++)
        times[i] = run(count, waits, &threads);
    printf("%-10s %4zu children: %4.0f ms of CPU, %d threads\n", waits ? "waited for" : "closed",
           count, quantile(times, RUNS, 0.5), threads);
}

int main(void)
{
    print_cost(FEW, true);
    print_cost(MANY, true);
    print_cost(FEW, false);
    print_cost(MANY, false);
    return 0;
}
