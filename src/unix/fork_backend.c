/* The no-op back end that a loop has in the child of a fork(). If a callback called fork(), the
 * child is in the middle of a turn. This back end ensures that no request from the rest of that
 * turn reaches the OS. */
#include "unix/kernel.h"
#include "unix/reactor.h"
#include "unix/tables.h"

static pier_status refuse_control(pier__backend *backend, pier__endpoint *endpoint,
                                  pier__control *call)
{
    (void)backend, (void)endpoint, (void)call;
    return PIER_FORKED;
}

static void ignore_request(pier__backend *backend, pier__endpoint *endpoint, pier__request *request)
{
    (void)backend, (void)endpoint, (void)request;
}

static void ignore_wait(pier__backend *backend, pier_time until)
{
    (void)backend, (void)until;
}

static pier__request *reap_nothing(pier__backend *backend)
{
    (void)backend;
    return NULL;
}

static bool reap_nothing_early(pier__backend *backend, pier__endpoint *endpoint,
                               pier__request *request)
{
    (void)backend, (void)endpoint, (void)request;
    return false;
}

static void ignore_wake(pier__backend *backend)
{
    (void)backend;
}

const pier__backend_type pier__forked_type = {
    .system = &pier__unix_system,
    .now = pier__reactor_now,
    .control = refuse_control,
    .submit = ignore_request,
    .cancel = ignore_request,
    .wait = ignore_wait,
    .reap = reap_nothing,
    .reap_early = reap_nothing_early,
    .wake = ignore_wake,
};
