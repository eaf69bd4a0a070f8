/* pier-kv's commands. */
#ifndef COMMANDS_H
#define COMMANDS_H

#include <pier.h>

/* Reads a decimal number as Redis writes it: no plus sign, no space and no leading zero. */
bool parse_integer(const char *text, size_t size, int64_t *value);

/* Runs a command of at least one word, and queues its reply. False if that was refused. */
bool run_command(pier_stream *stream, pier_buf *const *words, size_t count);

#endif
