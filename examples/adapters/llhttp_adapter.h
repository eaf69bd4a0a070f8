/* Feeds the HTTP parser llhttp from a pier stream. It works with llhttp 8 and later. */
#ifndef LLHTTP_ADAPTER_H
#define LLHTTP_ADAPTER_H

#include <llhttp.h>
#include <pier.h>

/* Start with a zeroed struct, set `stream`, and call llhttp_init() on `parser`. */
typedef struct llhttp_adapter {
    pier_stream *stream; /* the program still owns it */
    llhttp_t parser;

    /* Private. */
    pier_cb *cb; /* NULL if no read is pending */
    void *user;
    pier_buf *input; /* set while the parser is paused, and holds `unparsed` */
    pier_bytes unparsed;
    bool has_ended;
} llhttp_adapter;

/* Reads once from the stream, runs llhttp's callbacks on that input, and then runs `cb`. The
 * adapter must stay at its address until `cb` runs, and `cb` may free it. The operation can be
 * cancelled or given a deadline, and the next read then continues where it stopped.
 *
 * If a callback of llhttp returns HPE_PAUSED, or a message upgrades the connection, the parser
 * stops there. `data` and `bytes` of the result are then the bytes that were received and not
 * parsed. The next read resumes the parser with those bytes.
 *
 * Returns PIER_BUSY if a read is pending. The status of the result is one of these:
 * - PIER_OK: read again. llhttp_get_errno() tells whether the parser has paused.
 * - PIER_END: the stream ended after a whole message, which may have completed in this read.
 * - PIER_TRUNCATED: the stream ended inside a message.
 * - PIER_BAD_FRAME: the input is malformed, or a callback failed. See llhttp_get_error_reason().
 * - An error of pier_recv(). */
pier_op llhttp_adapter_read(llhttp_adapter *self, pier_cb *cb, void *user);

/* Frees the unparsed bytes. Call this after the last read has completed. */
void llhttp_adapter_release(llhttp_adapter *self);

#endif
