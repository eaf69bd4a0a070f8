/* The simulator's tables of system calls (see backend/system.h). It has no local sockets,
 * processes, signals or file notifications. Native handles fail at the first call, so the other
 * entries for them are never used. */
#include "sim/socket.h"

/* NOLINTBEGIN(readability-non-const-parameter): the tables fix the parameter types */

static pier_status no_handle_info(pier__caller *caller, pier_native native, pier__handle_info *info)
{
    (void)caller, (void)native, (void)info;
    return PIER_UNSUPPORTED;
}

static pier_native no_native(const pier__endpoint *endpoint)
{
    (void)endpoint;
    return PIER_NO_NATIVE;
}

static pier_status no_standard(pier__caller *caller, int which, pier_native *native)
{
    (void)caller, (void)which, (void)native;
    return PIER_UNSUPPORTED;
}

static pier_status no_pipe(pier__caller *caller, pier_native ends[2])
{
    (void)caller, (void)ends;
    return PIER_UNSUPPORTED;
}

static void no_close(pier_native native)
{
    (void)native;
}

/* NOLINTEND(readability-non-const-parameter) */

static bool retain_simulation(void *host)
{
    ((pier_sim_host *)host)->sim->references++;
    return true;
}

static void release_simulation(void *host)
{
    pier_sim_free(((pier_sim_host *)host)->sim);
}

static void close_endpoint(void *host, pier__endpoint *endpoint)
{
    pier__sim_socket_control(NULL, endpoint, &(pier__control){.kind = PIER__DISCARD});
    pier__events_fire_immediate(((pier_sim_host *)host)->sim);
}

static pier_status fill_randomly(pier__caller *caller, void *into, size_t size)
{
    for (size_t i = 0; i < size; i++)
        ((uint8_t *)into)[i] = (uint8_t)pier_sim_random(pier__sim_host_of(caller->backend)->sim, 0);
    return PIER_OK;
}

static int64_t wall_time(const pier__backend *backend)
{
    return pier__sim_date(pier__sim_host_of(backend)->sim);
}

const pier__system pier__sim_system = {
    .fs = &pier__sim_fs_calls,
    .names = &pier__sim_name_calls,
    .natives = &(const pier__native_calls){.examine = no_handle_info,
                                           .native_of = no_native,
                                           .duplicate_standard = no_standard,
                                           .pipe = no_pipe,
                                           .close = no_close,
                                           .retain_sockets = retain_simulation,
                                           .release_sockets = release_simulation,
                                           .close_endpoint = close_endpoint},
    .random = fill_randomly,
    .wall_time = wall_time,
};
