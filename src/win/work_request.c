/* The driver for work requests, which it returns as PIER__WOULD_BLOCK so that a pool thread
 * performs them. There are two exceptions. A file read that cannot block its caller goes through
 * the completion port, and the shutdown of a blocking stream is performed immediately. */
#include "win/blocking.h"
#include "win/drivers.h"
#include "win/file.h"

static bool is_overlapped(const pier__object *object, const pier__request *request)
{
    return request->kind == PIER__FILE_READ && object->never_blocks;
}

static void submit(pier__port *port, pier__object *object, pier__request *request)
{
    if (is_overlapped(object, request)) {
        DWORD error = pier__port_prepare(port, object, request);
        pier__port_started(port, object, request,
                           error ? error : pier__file_begin_read(object, request));
        return;
    }
    if (request->kind == PIER__SHUTDOWN)
        pier__blocking_shutdown((pier__endpoint *)object, request);
    else
        request->status = PIER__WOULD_BLOCK;
    pier__port_finish(port, object, request);
}

static void cancel(pier__port *port, pier__object *object, pier__request *request)
{
    if (is_overlapped(object, request))
        pier__port_cancel(port, object, request);
}

static void finalise(pier__port *port, pier__object *object, pier__request *request)
{
    (void)port;
    if (is_overlapped(object, request) && request->status == PIER_OK && request->bytes == 0)
        request->status = PIER_END;
}

const pier__driver pier__work_driver = {submit, cancel, finalise};

void pier__perform_work(pier__backend *backend, pier__work_request *work)
{
    (void)backend;
    if (work->request.kind == PIER__BLOCKING_READ || work->request.kind == PIER__BLOCKING_WRITE)
        pier__blocking_perform(work);
    else
        pier__file_perform(work);
}
