/* Measures transfers and handshakes. The contestants alternate in short turns, so that other load
 * on the machine affects them all equally. On one core, the cost is the CPU time of the measured
 * sides. On two cores, the cost is the elapsed time. */
#include "measure.h"
#include "rows.h"

#include <stdio.h>

enum {
    KIB = 1 << 10,
    MIB = 1 << 20,
    TURN_MIB = 16,
    /* Several connections are measured, because each keeps its own random conditions, such as the
     * size to which the OS has grown its buffers. */
    CONNECTIONS = 10,
    CONNECTION_TURNS = 3,
    TUNING_TURNS = 11,
    TURN_HANDSHAKES = 20,
    HANDSHAKE_TURNS = 60,
    CANDIDATES = 6,
};

/* The server writes and the client reads. */
static const tuning candidates[SIDES][CANDIDATES] = {
    {
        {"writes of 256 KiB"},
        {"writes of 16 KiB", .write_size = 16 * KIB},
        {"writes of 64 KiB", .write_size = 64 * KIB},
        {"a write buffer of 64 KiB", .buffer = 64 * KIB},
        {"a write buffer of 128 KiB", .buffer = 128 * KIB},
        {"a write buffer of 256 KiB", .buffer = 256 * KIB},
    },
    {
        {"no read-ahead"},
        {"read-ahead of one record", .read_ahead = 16 * KIB},
        {"read-ahead of 64 KiB", .read_ahead = 64 * KIB},
        {"read-ahead of 256 KiB", .read_ahead = 256 * KIB},
        {"a read buffer of 64 KiB", .buffer = 64 * KIB},
        {"a read buffer of 256 KiB", .buffer = 256 * KIB},
    },
};

/* The first turn is not timed, and compares every byte. */
static void begin_transfers(pair *self)
{
    run_pair(self, OPEN, 1);
    self->checks_all = true;
    run_pair(self, MOVE, TURN_MIB * MIB);
    self->checks_all = false;
}

static void end_transfers(const pair *self)
{
    run_pair(self, END, 1);
    free_pair(self);
}

/* Tries each candidate tuning for one side, and stores the fastest in `best`. */
static void tune_side(tuning best[SIDES], int side, placement where)
{
    pair pairs[CANDIDATES];
    double costs[CANDIDATES][TUNING_TURNS];
    for (size_t i = 0; i < CANDIDATES; i++) {
        best[side] = candidates[side][i];
        pairs[i] = make_pair((setup){&with_openssl, &aes_1_3, best[SERVER]},
                             (setup){&with_openssl, &aes_1_3, best[CLIENT]}, where);
        begin_transfers(&pairs[i]);
    }
    for (size_t turn = 0; turn < TUNING_TURNS; turn++) {
        for (size_t i = 0; i < CANDIDATES; i++) {
            cost paid = run_pair(&pairs[i], MOVE, TURN_MIB * MIB);
            costs[i][turn] = where == ONE_CORE ? paid.cpu[SERVER] + paid.cpu[CLIENT] : paid.elapsed;
        }
    }
    size_t winner = 0;
    for (size_t i = 0; i < CANDIDATES; i++) {
        if (quantile(costs[i], TUNING_TURNS, 0.5) < quantile(costs[winner], TUNING_TURNS, 0.5))
            winner = i;
        end_transfers(&pairs[i]);
    }
    best[side] = candidates[side][winner];
}

static const tuning *best_tuning(placement where)
{
    static tuning found[TWO_CORES + 1][SIDES];
    tuning *best = found[where];
    if (!best[SERVER].name) {
        tune_side(best, SERVER, where);
        tune_side(best, CLIENT, where);
        printf("(OpenSSL does best with %s and %s)\n", best[SERVER].name, best[CLIENT].name);
    }
    return best;
}

static pair make_contestant(const row *work, int which, const tuning tunings[SIDES],
                            placement where)
{
    setup sides[SIDES];
    for (int side = 0; side < SIDES; side++) {
        bool is_pier = which == PIER && work->is_pier[side];
        sides[side] = (setup){is_pier ? &with_pier : &with_openssl, work->suite, tunings[side],
                              .resumes = work->resumes && side == CLIENT, .reads = work->reads};
    }
    return make_pair(sides[SERVER], sides[CLIENT], where);
}

/* The costs per MiB or per handshake. */
typedef struct figures {
    samples elapsed, cpu;
} figures;

/* Appends samples to `taken`. The contestant that goes first rotates. */
static void take_samples(const pair *all, const row *work, job what, figures *taken)
{
    size_t turns = what == MOVE ? CONNECTION_TURNS : HANDSHAKE_TURNS;
    size_t units = what == MOVE ? TURN_MIB : TURN_HANDSHAKES;
    size_t first = taken->cpu.count;
    taken->elapsed.count = taken->cpu.count = first + turns;
    for (size_t turn = first; turn < first + turns; turn++) {
        for (size_t i = 0; i < CONTESTANTS; i++) {
            size_t which = (turn + i) % CONTESTANTS;
            cost paid = run_pair(&all[which], what, what == MOVE ? units * MIB : units);
            double cpu = 0;
            for (int side = 0; side < SIDES; side++)
                cpu += work->is_pier[side] ? paid.cpu[side] : 0;
            taken->elapsed.cost[which][turn] = paid.elapsed / (double)units;
            taken->cpu.cost[which][turn] = cpu / (double)units;
        }
    }
}

static void print_rates(figures *taken, int which, job what)
{
    double *elapsed = taken->elapsed.cost[which];
    size_t count = taken->elapsed.count;
    double scale = what == MOVE ? MIB : 1e6;
    double cpu = quantile(taken->cpu.cost[which], count, 0.5);
    printf("    %-7s %5.0f %s (quartiles %.0f to %.0f), CPU ", which == PIER ? "pier" : "OpenSSL",
           scale / quantile(elapsed, count, 0.5), what == MOVE ? "MB/s" : "handshakes/s",
           scale / quantile(elapsed, count, 0.75), scale / quantile(elapsed, count, 0.25));
    if (what == MOVE)
        printf("%.3f ns a byte\n", cpu * 1e3 / MIB);
    else
        printf("%.0f us each\n", cpu);
}

static void print_figures(figures *taken, const row *work, job what, placement where)
{
    print_row(work->name, where == ONE_CORE ? &taken->cpu : &taken->elapsed);
    if (where == TWO_CORES) {
        print_rates(taken, PIER, what);
        print_rates(taken, PEER, what);
    }
}

void measure_transfer(const row *work, placement where)
{
    static const tuning defaults[SIDES];
    const tuning *tunings = work->is_untuned ? defaults : best_tuning(where);
    figures taken = {0};
    for (int connection = 0; connection < CONNECTIONS; connection++) {
        pair all[CONTESTANTS];
        for (int which = 0; which < CONTESTANTS; which++) {
            all[which] = make_contestant(work, which, tunings, where);
            begin_transfers(&all[which]);
        }
        take_samples(all, work, MOVE, &taken);
        for (int which = 0; which < CONTESTANTS; which++)
            end_transfers(&all[which]);
    }
    print_figures(&taken, work, MOVE, where);
}

void measure_handshakes(const row *work, placement where)
{
    /* Read-ahead saves a call for each record's header. */
    static const tuning tunings[SIDES] = {{.read_ahead = 16 * KIB}, {.read_ahead = 16 * KIB}};
    pair all[CONTESTANTS];
    for (int which = 0; which < CONTESTANTS; which++) {
        all[which] = make_contestant(work, which, tunings, where);
        /* A warm-up, which also obtains the first session. */
        run_pair(&all[which], VISIT, TURN_HANDSHAKES);
    }
    figures taken = {0};
    take_samples(all, work, VISIT, &taken);
    print_figures(&taken, work, VISIT, where);
    for (int which = 0; which < CONTESTANTS; which++)
        free_pair(&all[which]);
}
