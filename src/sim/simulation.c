/* Creating and freeing a simulation and its simulated hosts, and the public functions that
 * partition, pause and crash them. */
#include "sim/simulation.h"

#include "base/memory.h"
#include "base/opts.h"
#include "sim/disk.h"
#include "sim/network.h"
#include "sim/socket.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { DEFAULT_ODDS = 100, DEFAULT_DESCRIPTORS = 65536, DEFAULT_DISK_SIZE = 1 << 30 };

pier_status pier_sim_new(const pier_sim_opts *opts, pier_sim **sim)
{
    if (!sim)
        return PIER_INVALID;
    *sim = NULL;
    pier_sim_opts chosen;
    pier_status status = pier__opts_read(&chosen, sizeof chosen, opts);
    if (status == PIER_OK)
        status = chosen.reserved ? PIER_UNSUPPORTED
                                 : pier__check_flags(chosen.faults, PIER_SIM_ALL_FAULTS);
    if (status != PIER_OK)
        return status;
    pier_sim *made = calloc(1, sizeof *made);
    if (!made || !pier__monitor_init(&made->lock, &made->woken)) {
        free(made);
        return PIER_NO_MEMORY;
    }
    chosen.odds = chosen.odds ? chosen.odds : DEFAULT_ODDS;
    made->opts = chosen;
    made->references = 1;
    made->prng = chosen.seed;
    made->now = PIER__SIM_START;
    *sim = made;
    return PIER_OK;
}

void pier_sim_free(pier_sim *sim)
{
    if (!sim || --sim->references > 0)
        return;
    pier__sim_udp_drop(&sim->datagrams);
    for (size_t i = 0; i < sim->host_count; i++)
        pier__sim_drop_sockets(sim->hosts[i]);
    for (size_t i = 0; i < sim->host_count; i++) {
        pier__sim_disk_free(sim->hosts[i]->disk);
        free(sim->hosts[i]);
    }
    free(sim->hosts);
    pier__condition_destroy(&sim->woken);
    pier__mutex_destroy(&sim->lock);
    free(sim);
}

pier_status pier_sim_add_host(pier_sim *sim, const char *name, const pier_sim_host_opts *opts,
                              pier_sim_host **host)
{
    if (host)
        *host = NULL;
    pier_sim_host_opts chosen;
    pier_sim_host new_host = {sim};
    pier_status status =
        sim && name && host ? pier__opts_read(&chosen, sizeof chosen, opts) : PIER_INVALID;
    if (status == PIER_OK)
        status = pier__sim_set_host_name(&new_host, name);
    if (status == PIER_OK && sim->host_count == PIER_MAX_SIM_HOSTS)
        status = PIER_LIMIT;
    if (status != PIER_OK)
        return status;
    pier_sim_host **hosts =
        pier__array_reserve(sim->hosts, sim->host_count, &sim->host_capacity, sizeof(void *));
    if (!hosts)
        return PIER_NO_MEMORY;
    sim->hosts = hosts;
    pier_sim_host *made = malloc(sizeof *made);
    if (!made)
        return PIER_NO_MEMORY;
    *made = new_host;
    made->number = (uint32_t)sim->host_count + 1;
    made->descriptors_left = chosen.descriptors ? chosen.descriptors : DEFAULT_DESCRIPTORS;
    made->disk = pier__sim_disk_new(made, chosen.disk_size ? chosen.disk_size : DEFAULT_DISK_SIZE);
    if (!made->disk) {
        free(made);
        return PIER_NO_MEMORY;
    }
    pier__sim_register_host_name(made);
    *host = hosts[sim->host_count++] = made;
    return PIER_OK;
}

static void print_line(void *context, const char *line)
{
    (void)context;
    fprintf(stderr, "%s\n", line);
}

/* Parses an environment variable as a decimal number of at most `most`. Returns false if the value
 * is not valid. If the variable is unset or empty, `*number` is unchanged. */
static bool read_variable(const char *name, uint64_t most, uint64_t *number)
{
    const char *text = getenv(name);
    if (!text || !*text)
        return true;
    errno = 0;
    *number = strtoull(text, NULL, 10);
    return !text[strspn(text, "0123456789")] && !errno && *number <= most;
}

pier_status pier__sim_from_environment(pier_sim_host **host)
{
    pier_sim_opts opts = {sizeof opts};
    uint64_t faults = 0;
    uint64_t traces = 0;
    if (!read_variable("PIER_SIM_SEED", UINT64_MAX, &opts.seed) ||
        !read_variable("PIER_SIM_FAULTS", PIER_SIM_ALL_FAULTS, &faults) ||
        !read_variable("PIER_SIM_TRACE", 1, &traces))
        return PIER_INVALID;
    opts.faults = (uint32_t)faults;
    opts.trace = traces ? print_line : NULL;
    pier_sim *sim;
    pier_status status = pier_sim_new(&opts, &sim);
    if (status == PIER_OK)
        status = pier_sim_add_host(sim, "sim", NULL, host);
    if (status != PIER_OK)
        pier_sim_free(sim);
    return status;
}

pier_status pier_sim_set_faults(pier_sim *sim, uint32_t faults)
{
    pier_status status = sim ? pier__check_flags(faults, PIER_SIM_ALL_FAULTS) : PIER_INVALID;
    if (status == PIER_OK)
        sim->opts.faults = faults;
    return status;
}

static pier_status change_partition(pier_sim_host *host, pier_sim_host *other, bool is_partitioned)
{
    if (!host || host == other || (other && other->sim != host->sim))
        return PIER_INVALID;
    pier__sim_log(host, (pier__sim_log_entry){
                            "network", .verb = is_partitioned ? "is cut from" : "is healed to",
                            .text = other ? other->name : "all"});
    pier__sim_set_partitioned(host, other, is_partitioned);
    pier__sim_update_all_keep_alives(host);
    return PIER_OK;
}

pier_status pier_sim_cut(pier_sim_host *host, pier_sim_host *other)
{
    return change_partition(host, other, true);
}

pier_status pier_sim_heal(pier_sim_host *host, pier_sim_host *other)
{
    return change_partition(host, other, false);
}

pier_status pier_sim_pause(pier_sim_host *host, pier_time duration)
{
    if (!host || duration < 0 || duration > PIER__SIM_HORIZON - host->sim->now)
        return PIER_INVALID;
    pier_time until = host->sim->now + duration;
    pier__sim_log(host, (pier__sim_log_entry){"host", .verb = "pauses"});
    host->paused_until = until > host->paused_until ? until : host->paused_until;
    return PIER_OK;
}

pier_status pier_sim_crash(pier_sim_host *host)
{
    if (!host)
        return PIER_INVALID;
    pier__sim_log(host, (pier__sim_log_entry){"host", .verb = "crashes"});
    pier__sim_crash_loops(host);
    host->paused_until = 0;
    pier__sim_drop_sockets(host);
    pier__sim_disk_crash(host->disk);
    return PIER_OK;
}
