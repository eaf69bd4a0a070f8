/* pier-echo --tasks: serves each connection from a task.
 *
 * A client sees no difference from the callbacks in echo.c. An idle client costs a stack, but still
 * no buffer.
 *
 * The task owns its stream. So pier closes the stream if the task succeeds, and resets the stream
 * if the task fails, and the client cannot mistake a truncated reply for a whole one. */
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

static pier_status echo(pier_task *task, pier_stream *stream)
{
    const pier_result *result;
    for (;;) {
        result = PIER_AWAIT_WITHIN(task, settings.timeout, pier_recv, stream);
        if (result->status != PIER_OK)
            break;
        result = PIER_AWAIT_WITHIN(task, settings.timeout, pier_write_buf, stream, result->buf);
        if (result->status != PIER_OK)
            return result->status;
    }
    if (result->status == PIER_END)
        return PIER_AWAIT_WITHIN(task, settings.timeout, pier_flush_close, stream)->status;
    /* A silent client is no failure, because everything that was received has been written. */
    return result->status == PIER_TIMED_OUT ? PIER_OK : result->status;
}

static pier_status serve(pier_task *task, void *stream)
{
    pier_task_own(task, stream);
    if (!settings.compresses)
        return echo(task, stream);
    const pier_result *wrapped = PIER_AWAIT_WITHIN(task, settings.timeout, zlib_wrap, stream);
    if (wrapped->status != PIER_OK)
        return wrapped->status;
    return echo(task, pier_task_own(task, wrapped->stream));
}

void echo_tasks_on_connection(void *user, pier_stream *stream)
{
    (void)user;
    if (pier_task_start(pier_stream_loop(stream), NULL, serve, stream, NULL, NULL) < 0)
        pier_reset(stream, NULL, NULL);
}
