/* The trace and the digest of a simulation. The digest hashes the log entries and not their text,
 * so it is the same whether tracing is on or off. */
#include "sim/world.h"

#include <inttypes.h>
#include <stdio.h>

enum { LINE_SIZE = 1024 };

static void mix(pier_sim *sim, uint64_t value)
{
    sim->digest = (sim->digest ^ value) * UINT64_C(0x9E3779B97F4A7C15);
    sim->digest ^= sim->digest >> 29;
}

static void mix_text(pier_sim *sim, const char *text)
{
    for (; text && *text; text++)
        mix(sim, (unsigned char)*text);
    mix(sim, 0);
}

static void trace(const pier_sim_host *host, const pier__sim_log_entry *entry)
{
    char number[16] = "";
    char bytes[32] = "";
    char addr[1 + PIER_ADDR_TEXT_SIZE] = "";
    if (entry->number)
        snprintf(number, sizeof number, " %" PRIu32, entry->number);
    if (entry->bytes)
        snprintf(bytes, sizeof bytes, " %" PRIu64 " B", entry->bytes);
    if (entry->addr) {
        addr[0] = ' ';
        pier_addr_format(entry->addr, addr + 1);
    }
    char line[LINE_SIZE];
    pier_time time = host->sim->now - PIER__SIM_START;
    snprintf(line, sizeof line, "%4" PRId64 ".%06" PRId64 " %-8s %.16s%s%s%.32s%s%s%s%.400s%s%.64s",
             time / PIER_SECOND, time % PIER_SECOND / PIER_MICROSECOND, host->name, entry->subject,
             number, entry->verb ? " " : "", entry->verb ? entry->verb : "", bytes, addr,
             entry->text ? " " : "", entry->text ? entry->text : "", entry->status ? ": " : "",
             entry->status ? pier_status_message(entry->status) : "");
    host->sim->opts.trace(host->sim->opts.context, line);
}

void pier__sim_log(const pier_sim_host *host, pier__sim_log_entry entry)
{
    pier_sim *sim = host->sim;
    mix(sim, (uint64_t)sim->now);
    mix(sim, (uint64_t)host->number << 32 | entry.number);
    mix(sim, entry.bytes);
    mix(sim, (uint64_t)entry.status);
    mix_text(sim, entry.verb);
    mix_text(sim, entry.text);
    for (size_t i = 0; entry.addr && i < sizeof entry.addr->ip; i++)
        mix(sim, (uint64_t)entry.addr->port << 8 | entry.addr->ip[i]);
    if (sim->opts.trace)
        trace(host, &entry);
}

void pier_sim_note(pier_sim_host *host, const char *text)
{
    if (host && text)
        pier__sim_log(host, (pier__sim_log_entry){"note:", .text = text});
}

uint64_t pier_sim_digest(const pier_sim *sim)
{
    return sim ? sim->digest : 0;
}
