/* Measures the cost of watching many files in one directory: opening the watches, writing once to
 * each file, and closing the watches. The files are created in the current directory. */
#include "measure.h"

#include <pier.h>

#include <fcntl.h>
#include <malloc.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

enum { FEW = 1000, MANY = 10000, RUNS = 5 };

static pier_loop *loop;
static pier_watch *watches[MANY];
static size_t heard;
static char directory[] = "watched-XXXXXX";

static const char *path_of(size_t number)
{
    static char path[64];
    snprintf(path, sizeof path, "%s/%zu", directory, number);
    return path;
}

static void append_to(size_t number)
{
    int fd = open(path_of(number), O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC, 0600);
    require(fd >= 0 && write(fd, "x", 1) == 1 && close(fd) == 0, "writing a file");
}

static void on_change(void *user, const pier_result *result)
{
    (void)user;
    require(result->status == PIER_OK, "reading a watch");
    heard++;
}

static void on_open(void *watch, const pier_result *result)
{
    require(result->status == PIER_OK, "opening a watch");
    *(pier_watch **)watch = result->watch;
}

static void await_heard(size_t count)
{
    while (heard < count)
        pier_loop_step(loop, PIER_FOREVER);
}

/* Returns the CPU time in milliseconds. `*heap` receives the size of the heap while all the watches
 * are open. With OS notifications, each write is reported before the next write is made. */
static double run(size_t count, uint32_t flags, size_t *heap)
{
    require(pier_loop_new(NULL, &loop) == PIER_OK, "making a loop");
    double began = microseconds(CLOCK_PROCESS_CPUTIME_ID);
    for (size_t i = 0; i < count; i++)
        pier_watch_open(loop, path_of(i), PIER_OPTS(pier_watch_opts, .flags = flags), on_open,
                        (void *)&watches[i]);
    pier_loop_run(loop);
    for (size_t i = 0; i < count; i++)
        pier_watch_read(watches[i], on_change, NULL);
    *heap = mallinfo2().uordblks + mallinfo2().hblkhd;
    heard = 0;
    for (size_t i = 0; i < count; i++) {
        append_to(i);
        await_heard(flags == PIER_WATCH_NOTIFY ? i + 1 : 0);
    }
    await_heard(count);
    pier_loop_free(loop);
    return (microseconds(CLOCK_PROCESS_CPUTIME_ID) - began) / 1000;
}

static void print_cost(size_t count, uint32_t flags)
{
    double times[RUNS];
    size_t heap;
    for (size_t i = 0; i < RUNS; i++)
        times[i] = run(count, flags, &heap);
    printf("%-8s %6zu files: %4.0f ms of CPU, %4.1f MiB\n",
           flags == PIER_WATCH_SCAN ? "scanned" : "notified", count, quantile(times, RUNS, 0.5),
           (double)heap / (1024 * 1024));
}

int main(void)
{
    require(mkdtemp(directory) != NULL, "making a directory");
    for (size_t i = 0; i < MANY; i++)
        append_to(i);
    print_cost(FEW, PIER_WATCH_NOTIFY);
    print_cost(MANY, PIER_WATCH_NOTIFY);
    print_cost(FEW, PIER_WATCH_SCAN);
    print_cost(MANY, PIER_WATCH_SCAN);
    for (size_t i = 0; i < MANY; i++)
        unlink(path_of(i));
    return rmdir(directory) != 0;
}
