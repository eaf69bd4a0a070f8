/* Waits for a kernel object with a registered wait, whose callback posts a packet to the completion
 * port. */
#include "win/object_wait.h"

#include "win/error.h"

static void CALLBACK on_signalled(void *argument, BOOLEAN timed_out)
{
    (void)timed_out;
    pier__awaitable *self = argument;
    pier__request *request = atomic_exchange(&self->request, NULL);
    if (request)
        pier__port_post(self->port, request);
}

static void submit(pier__port *port, pier__object *object, pier__request *request)
{
    pier__awaitable *self = (pier__awaitable *)object;
    *pier__state_of(request) = (pier__request_state){.object = object};
    self->port = port->handle;
    atomic_store(&self->request, request);
    DWORD error = pier__registered_wait_start(&self->wait, self->signal, WT_EXECUTEONLYONCE,
                                              on_signalled, self);
    if (!error)
        return;
    pier__set_result(request, error);
    atomic_store(&self->request, NULL);
    pier__port_finish(port, object, request);
}

static void cancel(pier__port *port, pier__object *object, pier__request *request)
{
    pier__awaitable *self = (pier__awaitable *)object;
    if (!atomic_exchange(&self->request, NULL))
        return;
    /* The object may already be signalled although the wait thread has not run yet. The request
     * then succeeds. */
    if (WaitForSingleObject(self->signal, 0) != WAIT_OBJECT_0)
        request->status = PIER_CANCELLED;
    pier__port_finish(port, object, request);
}

static void finalise(pier__port *port, pier__object *object, pier__request *request)
{
    (void)port, (void)request;
    pier__registered_wait_end(&((pier__awaitable *)object)->wait);
}

const pier__driver pier__object_wait_driver = {submit, cancel, finalise};
