/* The simulator's side of the seam. */
#include "sim/socket.h"

enum { CORES = 4 };

static pier_status create(pier__backend *backend)
{
    pier__sim_loop *self = (pier__sim_loop *)backend;
    bool is_alone = !backend->host;
    pier_status status = is_alone ? pier__sim_from_environment(&backend->host) : PIER_OK;
    if (status != PIER_OK)
        return status;
    if (backend->host->descriptors_left == 0)
        return PIER_NO_DESCRIPTORS;
    backend->host->descriptors_left--;
    backend->drives_loops = true;
    backend->cores = CORES;
    pier__sim_join(self);
    if (is_alone)
        pier_sim_free(self->base.host->sim);
    return PIER_OK;
}

static void destroy(pier__backend *backend)
{
    backend->host->descriptors_left++;
    pier__sim_leave((pier__sim_loop *)backend);
}

static pier_time now(const pier__backend *backend)
{
    return backend->host->sim->now;
}

static pier_status control(pier__backend *backend, pier__endpoint *endpoint, pier__control *call)
{
    pier_status status = pier__sim_socket_control((pier__sim_loop *)backend, endpoint, call);
    call->os_error = pier__sim_code_for(status);
    pier__events_settle(backend->host->sim);
    return status;
}

static bool is_task(const pier__request *request)
{
    return request->kind > PIER__SEND_FILE;
}

static void submit(pier__backend *backend, pier__endpoint *endpoint, pier__request *request)
{
    pier__sim_loop *self = (pier__sim_loop *)backend;
    if (is_task(request))
        pier__sim_task_submit(self, (pier__task *)request);
    else
        pier__sim_socket_submit(self, endpoint, request);
    pier__events_settle(backend->host->sim);
}

static void cancel(pier__backend *backend, pier__endpoint *endpoint, pier__request *request)
{
    if (is_task(request))
        pier__sim_task_cancel((pier__sim_loop *)backend, (pier__task *)request);
    else
        pier__sim_socket_cancel(endpoint, request);
    pier__events_settle(backend->host->sim);
}

static pier__request *reap(pier__backend *backend)
{
    pier__link *link = pier__fair_queue_pop(&((pier__sim_loop *)backend)->answered);
    return link ? PIER__CONTAINER_OF(link, pier__request, scratch) : NULL;
}

static bool reap_early(pier__backend *backend, pier__endpoint *endpoint, pier__request *request)
{
    if (pier__sim_socket_holds(endpoint, request))
        return false;
    pier__list_remove(&((pier__sim_loop *)backend)->answered.classes[pier__class_of(request)],
                      (pier__link *)request->scratch);
    return true;
}

static pier_status get_waitable(pier__backend *backend, pier_native *waitable)
{
    (void)backend;
    *waitable = PIER_NO_NATIVE;
    return PIER_UNSUPPORTED;
}

const pier__backend_type pier__sim_type = {
    .name = "sim",
    .size = sizeof(pier__sim_loop),
    .system = &pier__sim_system,
    .taken = PIER__ONLY_BY_NAME,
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
