/* Waiting for streams to stand still. */
#ifndef PIER_STREAM_FLOW_IDLE_H
#define PIER_STREAM_FLOW_IDLE_H

#include <pier/flow.h>

/* As pier_idle(), for two streams of one loop together. The caller ends it before `other` is freed.
 */
pier_op pier__idle_together(pier_stream *stream, pier_stream *other, uint32_t directions,
                            pier_time after, pier_cb *cb, void *user);

#endif
