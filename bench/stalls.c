/* Measures how long a loop stalls while it lists a large directory, and while it spawns programs
 * from a large process. A 1 ms timer runs during the work, and the result is the longest gap
 * between its callbacks. The gap is measured in elapsed time, and in the CPU time of the loop's
 * thread, which other load on the machine does not affect. */
#include "measure.h"

#include <fcntl.h>
#include <pier.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>
#include <uv.h>

enum { ENTRIES = 100000, BATCH = 1024, SPAWNS = 50, IDLE_MS = 50, ROUNDS = 15 };
#define RESIDENT ((size_t)1 << 30)

/* The state of one run. Times are in microseconds. */
static struct {
    double last, last_cpu;
    double longest, longest_cpu;
    size_t count; /* entries listed, or children that have exited */
    bool done;
} run;

static char directory[4096];

static void note_gap(void)
{
    double now = microseconds(CLOCK_MONOTONIC);
    double cpu = microseconds(CLOCK_THREAD_CPUTIME_ID);
    if (now - run.last > run.longest)
        run.longest = now - run.last;
    if (cpu - run.last_cpu > run.longest_cpu)
        run.longest_cpu = cpu - run.last_cpu;
    run.last = now;
    run.last_cpu = cpu;
}

static void begin_run(void)
{
    memset(&run, 0, sizeof run);
    run.last = microseconds(CLOCK_MONOTONIC);
    run.last_cpu = microseconds(CLOCK_THREAD_CPUTIME_ID);
}

static void end_after(size_t expected)
{
    require(run.count == expected, "counting");
    run.done = true;
}

/* pier */

static pier_loop *loop;

static void on_tick(void *user, const pier_result *result)
{
    (void)result;
    note_gap();
    if (!run.done)
        require(pier_timer(loop, PIER_MILLISECOND, on_tick, user) > 0, "starting a timer");
}

static void run_pier(pier_op first)
{
    require(first > 0 && pier_timer(loop, PIER_MILLISECOND, on_tick, NULL) > 0, "starting");
    pier_loop_run(loop);
}

static void on_rested(void *user, const pier_result *result)
{
    (void)user;
    (void)result;
    end_after(0);
}

static void rest_in_pier(void)
{
    run_pier(pier_timer(loop, IDLE_MS * PIER_MILLISECOND, on_rested, NULL));
}

/* This is also the callback of the open, whose result has no entries. */
static void on_entries(void *user, const pier_result *result)
{
    for (size_t i = 0; i < result->count; i++)
        run.count += result->entries[i].type == PIER_TYPE_FILE;
    if (result->status == PIER_OK) {
        require(pier_dir_read(result->dir, on_entries, user) > 0, "reading the directory");
        return;
    }
    require(result->status == PIER_END, "listing");
    pier_dir_close(result->dir, NULL, NULL);
    end_after(ENTRIES);
}

static void list_in_pier(void)
{
    run_pier(pier_dir_open(loop, directory, on_entries, NULL));
}

static pier_op spawn_one(void);

static void on_ended(void *user, const pier_result *result)
{
    (void)user;
    require(result->status == PIER_OK && result->exit_code == 0, "waiting for a child");
    pier_process_close(result->process, NULL, NULL);
    if (++run.count < SPAWNS)
        require(spawn_one() > 0, "spawning");
    else
        end_after(SPAWNS);
}

static void on_spawned(void *user, const pier_result *result)
{
    require(result->status == PIER_OK && pier_process_wait(result->process, on_ended, user) > 0,
            "spawning");
}

static pier_op spawn_one(void)
{
    return pier_spawn(loop, (const char *const[]){"true", NULL}, NULL, on_spawned, NULL);
}

static void spawn_in_pier(void)
{
    run_pier(spawn_one());
}

/* libuv */

static uv_timer_t tick_timer, sleeper;
static uv_fs_t request;
static uv_dirent_t batch[BATCH];
static uv_process_t child;

static void on_libuv_tick(uv_timer_t *timer)
{
    note_gap();
    if (run.done)
        uv_timer_stop(timer);
}

static void run_libuv(int started)
{
    require(started == 0 && uv_timer_start(&tick_timer, on_libuv_tick, 1, 1) == 0,
            "starting libuv");
    uv_run(uv_default_loop(), UV_RUN_DEFAULT);
}

static void on_libuv_rested(uv_timer_t *timer)
{
    (void)timer;
    end_after(0);
}

static void rest_in_libuv(void)
{
    uv_update_time(uv_default_loop());
    run_libuv(uv_timer_start(&sleeper, on_libuv_rested, IDLE_MS, 0));
}

static void on_libuv_scanned(uv_fs_t *scan)
{
    for (uv_dirent_t entry; uv_fs_scandir_next(scan, &entry) == 0;)
        run.count += entry.type == UV_DIRENT_FILE;
    uv_fs_req_cleanup(scan);
    end_after(ENTRIES);
}

static void scan_in_libuv(void)
{
    run_libuv(uv_fs_scandir(uv_default_loop(), &request, directory, 0, on_libuv_scanned));
}

static void on_libuv_closed(uv_fs_t *closing)
{
    uv_fs_req_cleanup(closing);
    end_after(ENTRIES);
}

/* This is also the callback of the open. */
static void on_libuv_entries(uv_fs_t *call)
{
    require(call->result >= 0, "listing with libuv");
    uv_dir_t *dir = call->ptr;
    bool ended = call->fs_type == UV_FS_READDIR && call->result == 0;
    for (ssize_t i = 0; i < call->result; i++)
        run.count += batch[i].type == UV_DIRENT_FILE;
    uv_fs_req_cleanup(call);
    dir->dirents = batch;
    dir->nentries = BATCH;
    int started = ended ? uv_fs_closedir(uv_default_loop(), call, dir, on_libuv_closed)
                        : uv_fs_readdir(uv_default_loop(), call, dir, on_libuv_entries);
    require(started == 0, "reading the directory with libuv");
}

static void list_in_libuv(void)
{
    run_libuv(uv_fs_opendir(uv_default_loop(), &request, directory, on_libuv_entries));
}

static int spawn_one_in_libuv(void);

static void on_libuv_released(uv_handle_t *handle)
{
    (void)handle;
    if (++run.count < SPAWNS)
        require(spawn_one_in_libuv() == 0, "spawning with libuv");
    else
        end_after(SPAWNS);
}

static void on_libuv_ended(uv_process_t *process, int64_t code, int signal)
{
    require(code == 0 && signal == 0, "waiting for a child with libuv");
    uv_close((uv_handle_t *)process, on_libuv_released);
}

static int spawn_one_in_libuv(void)
{
    char name[] = "true";
    uv_process_options_t options = {on_libuv_ended, name, (char *[]){name, NULL}};
    return uv_spawn(uv_default_loop(), &child, &options);
}

static void spawn_in_libuv(void)
{
    run_libuv(spawn_one_in_libuv());
}

/* The measurement */

typedef struct row {
    const char *name;
    void (*work)(void);
    double longest[ROUNDS], longest_cpu[ROUNDS], elapsed[ROUNDS];
} row;

/* The rows are interleaved, so that they run under the same load. The first round is a warm-up. */
static void measure(const char *title, row *rows, size_t count)
{
    for (size_t round = 0; round <= ROUNDS; round++) {
        for (row *each = rows; each < rows + count; each++) {
            size_t slot = round ? round - 1 : 0;
            begin_run();
            double began = run.last;
            each->work();
            each->longest[slot] = run.longest / 1e3;
            each->longest_cpu[slot] = run.longest_cpu / 1e3;
            each->elapsed[slot] = (run.last - began) / 1e3;
        }
    }
    printf("\n%-44s %9s %9s %9s %9s\n", title, "gap", "worst", "in CPU", "run");
    for (row *each = rows; each < rows + count; each++) {
        double median = quantile(each->longest, ROUNDS, 0.5);
        printf("  %-42s %9.2f %9.2f %9.2f %9.1f\n", each->name, median, each->longest[ROUNDS - 1],
               quantile(each->longest_cpu, ROUNDS, 0.5), quantile(each->elapsed, ROUNDS, 0.5));
    }
}

static void on_made(void *user, const pier_result *result)
{
    (void)user;
    require(result->status == PIER_OK, "making a directory");
    snprintf(directory, sizeof directory, "%s", result->text);
}

static void remove_directory(void)
{
    pier_loop *own;
    if (pier_loop_new(NULL, &own) == PIER_OK && pier_fs_remove_tree(own, directory, NULL, NULL) > 0)
        pier_loop_run(own);
    pier_loop_free(own);
}

static void make_directory(void)
{
    require(pier_fs_temp_dir(loop, NULL, "pier-stalls-", on_made, NULL) > 0, "making a directory");
    pier_loop_run(loop);
    atexit(remove_directory);
    for (int i = 0; i < ENTRIES; i++) {
        char path[sizeof directory + 32];
        snprintf(path, sizeof path, "%s/entry-%06d", directory, i);
        int fd = open(path, O_WRONLY | O_CREAT | O_CLOEXEC, 0600);
        require(fd >= 0 && close(fd) == 0, "making a file");
    }
}

int main(void)
{
    require(pier_loop_new(NULL, &loop) == PIER_OK, "making a loop");
    uv_timer_init(uv_default_loop(), &tick_timer);
    uv_timer_init(uv_default_loop(), &sleeper);
    make_directory();
    printf(
        "Milliseconds, beside libuv %s. Of each run's longest gap between two 1 ms timers, "
        "\"gap\"\n"
        "is the median of %d runs and \"worst\" the greatest. \"run\" is how long the work took.\n",
        uv_version_string(), ROUNDS);

    measure("Doing nothing", (row[]){{"pier", rest_in_pier}, {"libuv", rest_in_libuv}}, 2);
    measure("Listing 100,000 entries",
            (row[]){{"pier", list_in_pier},
                    {"libuv, uv_fs_readdir by 1,024", list_in_libuv},
                    {"libuv, uv_fs_scandir", scan_in_libuv}},
            3);

    volatile char *resident = allocate(RESIDENT, 1);
    for (size_t at = 0; at < RESIDENT; at += 4096)
        resident[at] = 1;
    measure("Spawning 50 times with 1 GiB resident",
            (row[]){{"pier", spawn_in_pier}, {"libuv", spawn_in_libuv}}, 2);
    free((void *)(uintptr_t)resident);
    pier_loop_free(loop);
    return EXIT_SUCCESS;
}
