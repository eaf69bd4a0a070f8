/* Catching signals. A handler, unlike signalfd, needs no other thread of the program to block them.
 * Signals belong to the process, so this state is shared by all loops. */
#include "unix/bell.h"
#include "unix/crash.h"
#include "unix/descriptor.h"
#include "unix/error.h"
#include "unix/tables.h"

#include <pthread.h>
#include <sched.h>

typedef struct trap {
    pier__descriptor descriptor; /* the bell's ear */
    pier__bell bell;
    _Atomic uint64_t signals;
    _Atomic uint64_t caught;
    struct trap *_Atomic next;
    struct trap *_Atomic *place; /* what points to this trap */
} trap;
PIER__FITS_WIDE_ENDPOINT(trap);

/* Handlers only read the list. All else is done under the lock. */
static trap *_Atomic traps;
static atomic_int handlers_running;
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static uint64_t installed;
static size_t trap_counts[PIER_MAX_SIGNAL + 1]; /* how many traps want each signal */
static struct sigaction former[PIER_MAX_SIGNAL + 1];

static void on_signal(int signal)
{
    uint64_t bit = pier__signal_bit(signal);
    handlers_running++;
    for (trap *each = traps; each; each = each->next) {
        if ((each->signals & bit) && !(atomic_fetch_or(&each->caught, bit) & bit))
            pier__bell_ring(&each->bell);
    }
    handlers_running--;
}

/* Counts a trap in or out, and returns the signals that any trap wants then. */
static uint64_t count_trap(uint64_t signals, bool is_opening)
{
    uint64_t wanted = 0;
    for (int signal = 1; signal <= PIER_MAX_SIGNAL; signal++) {
        if (signals & pier__signal_bit(signal))
            trap_counts[signal] += is_opening ? 1 : (size_t)-1;
        wanted |= trap_counts[signal] > 0 ? pier__signal_bit(signal) : 0;
    }
    return wanted;
}

/* Makes `wanted` the signals that are caught. False if one cannot be. */
static bool install(uint64_t wanted)
{
    struct sigaction action = {.sa_handler = on_signal, .sa_flags = SA_RESTART};
    sigemptyset(&action.sa_mask);
    for (int signal = 1; signal <= PIER_MAX_SIGNAL; signal++) {
        uint64_t bit = pier__signal_bit(signal);
        if (!((wanted ^ installed) & bit))
            continue;
        if (installed & bit)
            sigaction(signal, &former[signal], NULL);
        else if (pier__is_crash(signal) || sigaction(signal, &action, &former[signal]) != 0)
            return false;
        installed ^= bit;
    }
    return true;
}

static void close_trap(pier__wide_endpoint *endpoint)
{
    trap *self = (trap *)endpoint;
    pthread_mutex_lock(&lock);
    install(count_trap(self->signals, false));
    trap *next = self->next;
    *self->place = next;
    if (next)
        next->place = self->place;
    pthread_mutex_unlock(&lock);

    while (handlers_running > 0) /* one on another thread may still be at this trap */
        sched_yield();
    pier__bell_close(&self->bell);
}

static pier_status open_trap(pier__caller *caller, pier__wide_endpoint *endpoint, uint64_t signals)
{
    trap *self = (trap *)endpoint;
    if (!pier__bell_open(&self->bell))
        return pier__failure(caller);
    self->descriptor.fd = self->bell.ear;
    self->signals = signals;

    pthread_mutex_lock(&lock);
    trap *next = traps;
    self->next = next;
    self->place = &traps;
    if (next)
        next->place = &self->next;
    traps = self;
    bool catches = install(count_trap(signals, true));
    if (!catches) {
        count_trap(signals, false);
        self->signals = 0;
    }
    pthread_mutex_unlock(&lock);
    if (!catches)
        close_trap(endpoint);
    return catches ? PIER_OK : PIER_INVALID;
}

static uint64_t take(pier__wide_endpoint *endpoint)
{
    trap *self = (trap *)endpoint;
    pier__bell_silence(&self->bell);
    return atomic_exchange(&self->caught, 0);
}

const pier__trap_calls pier__unix_traps = {.open = open_trap, .take = take, .close = close_trap};
