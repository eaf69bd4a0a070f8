/* The --tasks option of pier-echo. */
#ifndef ECHO_TASKS_H
#define ECHO_TASKS_H

#include <pier.h>

/* Sets the timeout of each operation, and whether connections are compressed. Call this before the
 * server starts. */
void echo_tasks_configure(pier_time timeout, bool compresses);

/* Starts the task that serves a new connection. */
pier_handler echo_tasks_on_connection;

#endif
