/* The throttle: it holds a stream's requests to its rate limits, and records when bytes move, for
 * idle detection. A stream gets one when it is first given a limit or an idle wait. */
#ifndef PIER_STREAM_THROTTLE_H
#define PIER_STREAM_THROTTLE_H

#include "stream/extension.h"

#include <pier/flow.h>

typedef struct pier__throttle pier__throttle;

/* Returns NULL if the stream has none. */
static inline pier__throttle *pier__throttle_of(const pier_stream *stream)
{
    return stream->handle.is_extended ? pier__extension_of(stream)->throttle : NULL;
}

/* The throttle may shorten a request, or delay it, before it passes the request on. */
void pier__throttle_submit(pier__throttle *self, pier__request *request);
void pier__throttle_cancel(pier__throttle *self, pier__request *request);

/* Reads and writes submit and cancel their requests through these two. */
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

/* Sees each input request that completes. If it returns true, it completes the request again later.
 */
bool pier__throttle_holds_input(pier__throttle *self, pier__request *request);

/* Records that input has moved without a request: out of the read-ahead, or into a layer below. */
void pier__throttle_note_input(pier__throttle *self);

void pier__throttle_note_sent(pier__throttle *self, uint64_t bytes);

/* Returns the most bytes of a file that the OS may send at once, bypassing the throttle. */
uint32_t pier__throttle_max_send_file(const pier_stream *stream);

/* Starts noting when bytes move in `directions`. PIER_CLOSED, PIER_NO_MEMORY. */
pier_status pier__throttle_watch(pier_stream *stream, uint32_t directions);

/* When they last did, or 0. What the peer takes from the OS is seen only by asking often. */
pier_time pier__throttle_last_activity(pier_stream *stream, uint32_t directions, pier_time now);

/* Whether that knows of all input up to the instant `until`. If not, it soon will. */
bool pier__throttle_has_seen_input(pier_stream *stream, pier_time until);

#endif
