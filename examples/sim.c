/* pier-sim: runs the ledger on a simulated network, injects faults, and checks that no acknowledged
 * record is lost. The seed determines everything that happens. */
#include "ledger.h"
#include "program.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

const char program_name[] = "pier-sim";

static const char usage[] =
    "usage: pier-sim [--seed N] [--count N] [--trace] [--bug]\n"
    "Runs clients and a server on a simulated network, under faults, and checks what they stored.\n"
    "The last word printed is a digest of the whole history.\n"
    "  --seed N   the first seed (default: 1)\n"
    "  --count N  how many seeds to run, unless one fails (default: 1)\n"
    "  --trace    print every event\n"
    "  --bug      have the server answer before it has synced\n";

#define MAX_INTERVAL (40 * PIER_MILLISECOND)

enum { FAULT_ROUNDS = 20 };

static bool traces, has_bug;

typedef struct world {
    pier_sim *sim;
    pier_sim_host *server_host, *client_hosts[CLIENTS];
    ledger_server server;
    ledger_client clients[CLIENTS];
    uint8_t stored[CLIENTS];
} world;

static void print_line(void *context, const char *line)
{
    (void)context;
    puts(line);
}

static pier_loop *new_loop(pier_sim_host *host)
{
    pier_loop *made;
    require(pier_loop_new(PIER_OPTS(pier_loop_opts, .host = host), &made), EXIT_FAILURE,
            "making a loop");
    return made;
}

static void start_server(world *self)
{
    pier_loop_free(self->server.loop);
    pier_sim_note(self->server_host, "the server starts");
    self->server = (ledger_server){new_loop(self->server_host), has_bug};
    ledger_server_start(&self->server);
}

static void build(world *self, uint64_t seed)
{
    const pier_sim_opts *opts = PIER_OPTS(pier_sim_opts, .faults = PIER_SIM_ALL_FAULTS,
                                          .seed = seed, .trace = traces ? print_line : NULL);
    require(pier_sim_new(opts, &self->sim), EXIT_FAILURE, "making a simulation");
    require(pier_sim_add_host(self->sim, "server", NULL, &self->server_host), EXIT_FAILURE,
            "server");
    start_server(self);
    for (int i = 0; i < CLIENTS; i++) {
        char name[24];
        snprintf(name, sizeof name, "client%d", i);
        require(pier_sim_add_host(self->sim, name, NULL, &self->client_hosts[i]), EXIT_FAILURE,
                name);
        self->clients[i] = (ledger_client){new_loop(self->client_hosts[i]), (uint8_t)i};
        ledger_client_start(&self->clients[i]);
    }
}

static pier_time random_interval(const world *self)
{
    return (pier_time)pier_sim_random(self->sim, MAX_INTERVAL);
}

static void inject_fault(world *self)
{
    pier_sim_host *client = self->client_hosts[pier_sim_random(self->sim, CLIENTS)];
    switch (pier_sim_random(self->sim, 8)) {
    case 0:
        pier_sim_crash(self->server_host);
        start_server(self);
        break;
    case 1:
    case 2:
        pier_sim_cut(self->server_host, client);
        break;
    case 3:
        pier_sim_pause(self->server_host, random_interval(self));
        break;
    default:
        pier_sim_heal(self->server_host, client);
    }
}

static void on_loaded(void *user, const pier_result *result)
{
    count_records(result->data, (size_t)result->bytes, user);
}

/* Crashes the server once more, and checks what its disk holds. Returns a description of what is
 * wrong, or NULL. */
static const char *find_violation(world *self)
{
    pier_sim_crash(self->server_host);
    pier_loop *reader = new_loop(self->server_host);
    pier_file_load(reader, LEDGER_PATH, SIZE_MAX, NULL, on_loaded, self->stored);
    pier_loop_run(reader);
    pier_loop_free(reader);
    for (size_t i = 0; i < CLIENTS; i++) {
        if (self->clients[i].saw_data_loss || self->stored[i] < self->clients[i].acknowledged)
            return "the server lost a record that it had answered for";
        if (self->clients[i].acknowledged < RECORDS)
            return "a client never finished";
    }
    return NULL;
}

static const char *run_seed(uint64_t seed, uint64_t *digest)
{
    static world self;
    memset(&self, 0, sizeof self);
    build(&self, seed);
    for (int round_number = 0; round_number < FAULT_ROUNDS; round_number++) {
        pier_sim_run(self.sim, random_interval(&self));
        if (self.server.has_failed)
            start_server(&self);
        inject_fault(&self);
    }
    /* Stop all faults except those of timing. The clients must then finish. */
    pier_sim_set_faults(self.sim, PIER_SIM_TIMING_FAULTS);
    pier_sim_heal(self.server_host, NULL);
    pier_sim_run(self.sim, PIER_SECOND);
    if (self.server.has_failed)
        start_server(&self);
    pier_sim_run(self.sim, 60 * PIER_SECOND);

    const char *violation = find_violation(&self);
    pier_loop_free(self.server.loop);
    for (size_t i = 0; i < CLIENTS; i++)
        pier_loop_free(self.clients[i].loop);
    *digest = pier_sim_digest(self.sim);
    pier_sim_free(self.sim);
    return violation;
}

int main(int argc, char **argv)
{
    uint64_t first = 1;
    uint64_t count = 1;
    for (char **argument = argv + (argc > 0); *argument; argument++) {
        const char *value;
        if (is_help(*argument))
            return fputs(usage, stdout) < 0;
        if (take_option(&argument, "--seed", &value))
            first = parse_number("--seed", value, 0, INT64_MAX - 1);
        else if (take_option(&argument, "--count", &value))
            count = parse_number("--count", value, 1, INT64_MAX - 1);
        else if (strcmp(*argument, "--trace") == 0)
            traces = true;
        else if (strcmp(*argument, "--bug") == 0)
            has_bug = true;
        else
            fail(BAD_ARGUMENTS, *argument, "unknown argument; try --help");
    }

    uint64_t all = 0;
    for (uint64_t seed = first, digest; seed - first < count; seed++) {
        const char *violation = run_seed(seed, &digest);
        if (violation) {
            printf("seed %" PRIu64 ": %s; digest %016" PRIx64 "\n", seed, violation, digest);
            return EXIT_FAILURE;
        }
        all = all * 31 + digest;
    }
    if (count > 1)
        printf("seeds %" PRIu64 " to %" PRIu64, first, first + count - 1);
    else
        printf("seed %" PRIu64, first);
    printf(": all records are stored; digest %016" PRIx64 "\n", all);
    return EXIT_SUCCESS;
}
