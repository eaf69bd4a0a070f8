/* A terminal's raw mode. A terminal has one mode, however many streams, loops and threads use
 * it. */
#ifndef PIER_STREAM_TERMINAL_H
#define PIER_STREAM_TERMINAL_H

#include "loop/loop.h"

/* A stream's hold on its terminal's raw mode. To initialise the struct, zero it and set `loop` and
 * `stream`. */
typedef struct pier__terminal {
    pier_loop *loop;
    pier__large_endpoint *stream;
    uint64_t id; /* identifies the terminal; 0 until the stream first changes the mode */

    /* The process-wide terminal lock guards these fields, because other threads also change
     * them. */
    bool holds_raw;
    pier__link link;
    pier__terminal_mode saved; /* the mode from before the first of the present holders */
} pier__terminal;

pier_status pier__terminal_set_raw(pier__terminal *terminal, bool raw);

/* Releases the stream's hold on raw mode, if it has one. Releasing the last hold on a terminal
 * restores the saved mode. */
void pier__terminal_release(pier__terminal *terminal);

#endif
