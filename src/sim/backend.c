/* The simulator's implementation of the back-end interface. It passes each request to the socket
 * code or to work.c. */
#include "sim/simulation.h"
#include "sim/socket.h"

enum { CORES = 4 };

static bool is_required_by(const pier_loop_opts *opts)
{
    return opts->host != NULL;
}

static pier_status prepare_sibling(const pier__backend *backend, pier_loop_opts *opts)
{
    const pier__sim_loop *self = (const pier__sim_loop *)backend;
    opts->host = self->host;
    return self->has_crashed ? PIER_CLOSED : PIER_OK;
}

static pier_status create(pier__backend *backend, const pier_loop_opts *opts)
{
    pier__sim_loop *self = (pier__sim_loop *)backend;
    self->host = opts->host;
    pier_status status = opts->host ? PIER_OK : pier__sim_from_environment(&self->host);
    if (status != PIER_OK)
        return status;
    if (self->host->descriptors_left == 0)
        return PIER_NO_DESCRIPTORS;
    self->host->descriptors_left--;
    self->base.machine = self->host;
    pier__sim_add_loop(self);
    /* The loop holds the only reference to a simulation that was created for it. */
    if (!opts->host)
        pier_sim_free(self->host->sim);
    return PIER_OK;
}

static void destroy(pier__backend *backend)
{
    pier__sim_host_of(backend)->descriptors_left++;
    pier__sim_remove_loop((pier__sim_loop *)backend);
}

static pier_time now(const pier__backend *backend)
{
    return pier__sim_host_of(backend)->sim->now;
}

static pier_status control(pier__backend *backend, pier__endpoint *endpoint, pier__control *call)
{
    pier_status status = pier__sim_socket_control((pier__sim_loop *)backend, endpoint, call);
    call->os_error = pier__sim_os_error_for(status);
    pier__events_fire_immediate(pier__sim_host_of(backend)->sim);
    return status;
}

static bool is_work(const pier__request *request)
{
    return request->kind > PIER__SEND_FILE;
}

static void submit(pier__backend *backend, pier__endpoint *endpoint, pier__request *request)
{
    pier__sim_loop *self = (pier__sim_loop *)backend;
    if (is_work(request))
        pier__sim_work_submit(self, (pier__work_request *)request);
    else
        pier__sim_socket_submit(self, endpoint, request);
    pier__events_fire_immediate(pier__sim_host_of(backend)->sim);
}

static void cancel(pier__backend *backend, pier__endpoint *endpoint, pier__request *request)
{
    if (is_work(request))
        pier__sim_work_cancel((pier__sim_loop *)backend, (pier__work_request *)request);
    else
        pier__sim_socket_cancel(endpoint, request);
    pier__events_fire_immediate(pier__sim_host_of(backend)->sim);
}

static pier__request *reap(pier__backend *backend)
{
    return pier__request_of_link(pier__fair_queue_pop(&((pier__sim_loop *)backend)->completed));
}

static bool reap_early(pier__backend *backend, pier__endpoint *endpoint, pier__request *request)
{
    if (pier__sim_socket_is_pending(endpoint, request))
        return false;
    pier__list_remove(&((pier__sim_loop *)backend)->completed.classes[pier__class_of(request)],
                      pier__link_of_request(request));
    return true;
}

static pier_status get_waitable(pier__backend *backend, pier_native *waitable)
{
    (void)backend;
    *waitable = PIER_NO_NATIVE;
    return PIER_UNSUPPORTED;
}

static const pier__backend_type sim_type = {
    .name = "sim",
    .size = sizeof(pier__sim_loop),
    .system = &pier__sim_system,
    .drives_loops = true,
    .cores = CORES,
    .is_required_by = is_required_by,
    .prepare_sibling = prepare_sibling,
    .create = create,
    .destroy = destroy,
    .now = now,
    .control = control,
    .submit = submit,
    .cancel = cancel,
    .wait = pier__sim_wait,
    .reap = reap,
    .reap_early = reap_early,
    .get_waitable = get_waitable,
    .park = pier__sim_park,
    .wake = pier__sim_wake,
    .perform = pier__sim_perform,
};

const pier__backend_type *const pier__virtual_backend = &sim_type;
