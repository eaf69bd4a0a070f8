/* pier-kv's commands. */
#ifndef COMMANDS_H
#define COMMANDS_H

#include "request.h"

/* Runs a request of at least one word, and queues its reply. Returns false if the write was
 * refused. */
bool run_command(pier_stream *stream, request *words);

#endif
