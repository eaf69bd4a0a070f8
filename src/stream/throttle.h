/* The throttle applies a stream's rate limits to its requests. It also records when bytes are
 * transferred, for idle detection. A stream's throttle is allocated when the stream first has a
 * rate limit or an idle wait. */
#ifndef PIER_STREAM_THROTTLE_H
#define PIER_STREAM_THROTTLE_H

#include "stream/extension.h"

#include <pier/flow.h>

typedef struct pier__throttle pier__throttle;

/* Returns NULL if the stream has no throttle. */
static inline pier__throttle *pier__throttle_of(const pier_stream *stream)
{
    return stream->handle.is_extended ? pier__extension_of(stream)->throttle : NULL;
}

/* The throttle may shorten or delay a request before it submits the request to the back end or the
 * transport. */
void pier__throttle_submit(pier__throttle *self, pier__request *request);
void pier__throttle_cancel(pier__throttle *self, pier__request *request);

/* Reads and writes submit and cancel their requests through these two functions. */
static inline void pier__stream_submit(pier_stream *stream, pier__request *request)
{
    if (pier__throttle_of(stream))
        pier__throttle_submit(pier__throttle_of(stream), request);
    else
        pier__stream_submit_unthrottled(stream, request);
}

static inline void pier__stream_cancel(pier_stream *stream, pier__request *request)
{
    if (pier__throttle_of(stream))
        pier__throttle_cancel(pier__throttle_of(stream), request);
    else
        pier__stream_cancel_unthrottled(stream, request);
}

/* The reader calls this function for each input request that completes. If it returns true, the
 * reader must ignore the result for now, and the throttle completes the request again later. */
bool pier__throttle_holds_input(pier__throttle *self, pier__request *request);

/* Records input activity that had no request on this stream: a read consumed read-ahead, or a layer
 * below received bytes. */
void pier__throttle_note_input(pier__throttle *self);

void pier__throttle_note_sent(pier__throttle *self, uint64_t bytes);

/* Returns the maximum number of bytes for one PIER__SEND_FILE request, which bypasses the throttle.
 * Returns 0 if the output has a rate limit. */
uint32_t pier__throttle_max_send_file(const pier_stream *stream);

/* Starts recording activity in `directions`. Fails with PIER_INVALID for a bad argument, with
 * PIER_CLOSED if the stream is closing, or with PIER_NO_MEMORY. */
pier_status pier__throttle_watch(pier_stream *stream, uint32_t directions);

/* Returns the time of the last activity in `directions`, or 0 if there was none. The OS's progress
 * in sending buffered output is noticed only during this call, so call it often. */
pier_time pier__throttle_last_activity(pier_stream *stream, uint32_t directions, pier_time now);

/* Returns whether pier__throttle_last_activity() accounts for all the input that arrived before the
 * instant `until`. If not, a probe is in progress, and the caller should ask again soon. */
bool pier__throttle_has_seen_input(pier_stream *stream, pier_time until);

#endif
