/* llhttp does no I/O. The adapter parses pier's receive buffer in place, and keeps that buffer only
 * while the parser is paused. */
#include "llhttp_adapter.h"

static pier_status parse(llhttp_adapter *self)
{
    const char *data = self->unparsed.data;
    llhttp_resume(&self->parser);
    llhttp_resume_after_upgrade(&self->parser);
    llhttp_errno_t error = llhttp_execute(&self->parser, data, self->unparsed.size);
    if (error != HPE_PAUSED && error != HPE_PAUSED_UPGRADE) {
        llhttp_adapter_release(self);
        return error == HPE_OK ? PIER_OK : PIER_BAD_FRAME;
    }
    const char *stop = llhttp_get_error_pos(&self->parser);
    self->unparsed = (pier_bytes){stop, self->unparsed.size - (size_t)(stop - data)};
    return PIER_OK;
}

/* llhttp_finish() ignores an earlier error, and each call would complete the last message again. */
static pier_status finish(llhttp_adapter *self)
{
    if (llhttp_get_errno(&self->parser) != HPE_OK)
        return PIER_BAD_FRAME;
    llhttp_errno_t error = self->has_ended ? HPE_OK : llhttp_finish(&self->parser);
    if (error == HPE_INVALID_EOF_STATE)
        return PIER_TRUNCATED;
    self->has_ended = true;
    return error == HPE_OK || error == HPE_PAUSED ? PIER_END : PIER_BAD_FRAME;
}

static void on_read(void *user, const pier_result *read)
{
    llhttp_adapter *self = user;
    pier_result result = *read;
    if (read->buf) {
        self->input = pier_buf_retain(read->buf);
        self->unparsed = (pier_bytes){read->data, (size_t)read->bytes};
    }
    if (read->status == PIER_OK)
        result.status = parse(self);
    else if (read->status == PIER_END)
        result.status = finish(self);
    result.buf = self->input;
    result.data = self->unparsed.data;
    result.bytes = self->unparsed.size;
    pier_cb *cb = self->cb;
    self->cb = NULL;
    cb(self->user, &result);
}

pier_op llhttp_adapter_read(llhttp_adapter *self, pier_cb *cb, void *user)
{
    if (!cb || self->cb)
        return cb ? PIER_BUSY : PIER_INVALID;
    /* A paused parser must resume even if no bytes are left, and without waiting for more. */
    pier_op read = self->input ? pier_read_exactly(self->stream, NULL, 0, on_read, self)
                               : pier_recv(self->stream, on_read, self);
    self->cb = read > 0 ? cb : NULL;
    self->user = user;
    return read;
}

void llhttp_adapter_release(llhttp_adapter *self)
{
    pier_buf_release(self->input);
    self->input = NULL;
    self->unparsed = (pier_bytes){0};
}
