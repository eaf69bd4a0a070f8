/* Waiting until streams have been idle for a given time. */
#ifndef PIER_STREAM_FLOW_IDLE_H
#define PIER_STREAM_FLOW_IDLE_H

#include <pier/flow.h>

/* Like pier_idle(), but waits until two streams of one loop are both idle. The caller must end the
 * operation before `other` is freed. */
pier_op pier__idle_together(pier_stream *stream, pier_stream *other, uint32_t directions,
                            pier_time after, pier_cb *cb, void *user);

#endif
