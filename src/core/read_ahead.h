/* Input that a stream has received and no read has taken. */
#ifndef PIER_CORE_READ_AHEAD_H
#define PIER_CORE_READ_AHEAD_H

#include "core/fittings.h"

/* Gives a stream that has fittings its stock. The new stock takes over any input that was put back.
 */
void pier__stream_set_stock(pier_stream *stream, pier__stock *stock);

/* Keeps `input` for the next read, with a reference of its own. The stream must have no other
 * read-ahead. Returns false without memory. */
bool pier__stream_put_back(pier_stream *stream, pier_buf *input);

#endif
