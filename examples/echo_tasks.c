/* pier-echo --tasks: serves each connection from a task.
 *
 * A client sees no difference from the callbacks in echo.c. An idle client costs a stack, but still
 * no buffer.
 *
 * The task does not own its stream, because an owned stream is always closed. After a failure the
 * stream must be reset, so that the client cannot mistake a truncated reply for a whole one. */
#include "echo_tasks.h"

#include "zlib_layer.h"

static struct {
    pier_time timeout;
    bool compresses;
} settings;

void echo_tasks_configure(pier_time timeout, bool compresses)
{
    settings.timeout = timeout;
    settings.compresses = compresses;
}

/* Echoes until the connection ends, and then closes or resets the stream. */
static pier_status echo(pier_task *task, pier_stream *stream)
{
    const pier_result *result;
    for (;;) {
        result = PIER_AWAIT_WITHIN(task, settings.timeout, pier_recv, stream);
        if (result->status != PIER_OK)
            break;
        result = PIER_AWAIT_WITHIN(task, settings.timeout, pier_write_buf, stream, result->buf);
        if (result->status != PIER_OK)
            return pier_reset(stream, NULL, NULL);
    }
    if (result->status == PIER_TIMED_OUT)
        return pier_close(stream, NULL, NULL); /* everything that was received has been written */
    if (result->status == PIER_END &&
        pier_timeout(result->loop, pier_flush_close(stream, NULL, NULL), settings.timeout) > 0)
        return PIER_OK; /* that operation needs no stack, so the task does not wait for it */
    return pier_reset(stream, NULL, NULL);
}

static pier_status serve(pier_task *task, void *stream)
{
    if (!settings.compresses)
        return echo(task, stream);
    const pier_result *wrapped = PIER_AWAIT_WITHIN(task, settings.timeout, zlib_wrap, stream);
    if (wrapped->status == PIER_OK)
        return echo(task, wrapped->stream);
    if (!wrapped->op) /* a wrap that started has closed the stream itself */
        pier_reset(stream, NULL, NULL);
    return wrapped->status;
}

void echo_tasks_on_connection(void *user, pier_stream *stream)
{
    (void)user;
    if (pier_task_start(pier_stream_loop(stream), NULL, serve, stream, NULL, NULL) < 0)
        pier_reset(stream, NULL, NULL);
}
