/* The valve that notes when a stream's bytes move, and holds them to its rate limits. */
#ifndef PIER_STREAM_THROTTLE_H
#define PIER_STREAM_THROTTLE_H

#include <pier/flow.h>

/* Starts noting when bytes move in `directions`. PIER_CLOSED, PIER_NO_MEMORY. */
pier_status pier__meter_watch(pier_stream *stream, uint32_t directions);

/* When they last did, or 0. What the peer takes from the OS is seen only by asking often. */
pier_time pier__meter_last_move(pier_stream *stream, uint32_t directions, pier_time now);

/* Whether that knows of all input up to the instant `until`. If not, it soon will. */
bool pier__meter_has_seen_input(pier_stream *stream, pier_time until);

#endif
