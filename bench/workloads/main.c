/* bench-LIBRARY WORKLOAD [NAME=VALUE...]
 *
 * Runs one measurement turn for each line of input, and prints the turn's costs. Without a
 * workload, it prints the library's version and the workloads that the library supports. */
#include "workloads.h"

#include <stdio.h>
#include <string.h>

static struct {
    size_t operations, started, finished;
    double start, cpu_start;
} turn;

void begin_turn(size_t operations)
{
    turn.operations = operations;
    turn.started = turn.finished = 0;
    turn.cpu_start = microseconds(CLOCK_PROCESS_CPUTIME_ID);
    turn.start = microseconds(CLOCK_MONOTONIC);
}

bool may_start(void)
{
    return turn.started++ < turn.operations;
}

void finish_one(void)
{
    if (++turn.finished == turn.operations)
        library.stop();
}

void run_to_end(void)
{
    library.run();
    require(turn.finished == turn.operations, "finishing each operation once");
}

void end_turn(void)
{
    double elapsed = microseconds(CLOCK_MONOTONIC) - turn.start;
    double cpu = microseconds(CLOCK_PROCESS_CPUTIME_ID) - turn.cpu_start;
    double operations = (double)turn.operations;
    printf("cpu=%g elapsed=%g\n", cpu / operations, elapsed / operations);
}

uint32_t random_below(uint32_t limit)
{
    static uint64_t state;
    state = state * 6364136223846793005U + 1442695040888963407U;
    return (uint32_t)((state >> 32) * limit >> 32);
}

static void serve(void)
{
    static service how;
    how = (service){.reply_size = setting("reply_size"),
                    .loops = setting("loops"),
                    .hangs_up = setting("hangs_up"),
                    .by_hand = setting("by_hand"),
                    .polls = setting("polls"),
                    .asks_first = setting("asks_first")};
    printf("port=%u\n", library.listen(&how));
    library.run();
}

int main(int argc, char **argv)
{
    const struct {
        const char *name;
        void (*run)(void);
        bool possible;
    } workloads[] = {
        {"serve", serve, library.listen},
        {"move-timers", move_timers, library.move_timer},
        {"fire-timers", fire_timers, library.start_timer},
        {"lateness", time_lateness, library.start_timer},
        {"posts", post_from_thread, library.post},
        {"jobs", run_jobs, library.start_job},
        {"blocks", read_blocks, library.read_block},
        {"files", read_files, library.read_file},
        {"datagrams", send_datagrams, library.send_batch},
    };
    (void)argc;
    take_settings(argv);
    const char *version = library.open();
    char **wanted = argv + 1;
    while (*wanted && strchr(*wanted, '='))
        wanted++;
    bool listing = !*wanted;
    if (listing)
        puts(version);
    for (size_t i = 0; i < sizeof workloads / sizeof *workloads; i++) {
        if (!workloads[i].possible)
            continue;
        if (listing) {
            puts(workloads[i].name);
        } else if (strcmp(*wanted, workloads[i].name) == 0) {
            workloads[i].run();
            return 0;
        }
    }
    require(listing, "finding that workload");
    return 0;
}
