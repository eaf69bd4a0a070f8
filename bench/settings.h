/* The input from the benchmark driver: NAME=VALUE settings on the command line, and commands on
 * standard input. */
#ifndef BENCH_SETTINGS_H
#define BENCH_SETTINGS_H

#include <stddef.h>

/* Stores `argv`, which must stay valid. */
void take_settings(char **argv);

/* Returns a setting's text, or NULL if the setting was not given. */
const char *text_setting(const char *name);

/* Returns a setting's number, or 0 if the setting was not given. */
size_t setting(const char *name);

/* Returns the next line of input, or NULL at the end of the input. */
const char *next_command(void);

#endif
