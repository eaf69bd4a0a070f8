/* Blocking file I/O for work that already runs on a pool thread. */
#include "fs/blocking_io.h"

#include "base/memory.h"

static pier_status perform(pier__caller *caller, pier__endpoint *file, pier__work_request *call)
{
    call->endpoint = file;
    caller->backend->type->perform(caller->backend, call);
    if (call->request.status != PIER_OK)
        caller->os_error = call->request.os_error;
    return call->request.status;
}

pier_status pier__io_call(pier__caller *caller, pier__endpoint *file, pier__request_kind kind,
                          void *data)
{
    pier__work_request call = {.request = {.kind = (uint8_t)kind, .data = data}};
    return perform(caller, file, &call);
}

pier_status pier__io_truncate(pier__caller *caller, pier__endpoint *file, uint64_t size)
{
    pier__work_request call = {.request.kind = PIER__FILE_TRUNCATE, .offset = size};
    return perform(caller, file, &call);
}

void pier__io_close(const pier__caller *caller, pier__endpoint *file)
{
    pier__caller own_caller = *caller;
    pier__io_call(&own_caller, file, PIER__FILE_CLOSE, NULL);
}

static pier_status transfer(pier__caller *caller, pier__cursor *cursor, pier__request_kind kind,
                            pier_bytes piece)
{
    if (pier__is_cancelled(caller))
        return PIER_CANCELLED;
    const pier__fs_calls *fs = pier__fs(caller);
    if (!cursor->is_sequential || !fs->transfer) {
        pier__work_request call = {.request = {.kind = (uint8_t)kind, .size = 1, .data = &piece},
                                   .offset = cursor->offset};
        pier_status status = perform(caller, cursor->file, &call);
        cursor->offset += call.request.bytes;
        /* Some of the kernel's virtual files are regular files, but cannot be accessed at an
         * offset. */
        if (status != PIER_NOT_A_FILE || !fs->transfer || cursor->offset > 0)
            return status;
        cursor->is_sequential = true;
    }
    size_t moved = 0;
    pier_status status = fs->transfer(caller, cursor->file, kind, piece, &moved);
    cursor->offset += moved;
    return status;
}

pier_status pier__io_read(pier__caller *caller, pier__cursor *from, pier_space into)
{
    return transfer(caller, from, PIER__FILE_READ, (pier_bytes){into.data, into.size});
}

pier_status pier__io_write(pier__caller *caller, pier__cursor *to, pier_bytes data)
{
    pier_status status = PIER_OK;
    for (uint64_t start = to->offset, done;
         status == PIER_OK && (done = to->offset - start) < data.size;) {
        size_t size = pier__min_size((size_t)(data.size - done), PIER__IO_CHUNK_SIZE);
        status = transfer(caller, to, PIER__FILE_WRITE,
                          (pier_bytes){(const char *)data.data + done, size});
    }
    return status;
}
