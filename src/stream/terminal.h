/* Raw mode. A terminal has one mode, however many streams, loops and threads use it. */
#ifndef PIER_STREAM_TERMINAL_H
#define PIER_STREAM_TERMINAL_H

#include "loop/loop.h"

/* A stream's part in its terminal's mode. Zero it, and set the first two fields. */
typedef struct pier__terminal {
    pier_loop *loop;
    pier__large_endpoint *stream;
    uint64_t id; /* 0 until it is first asked to change the mode */

    /* These are under the terminals' lock, since other threads change them too. */
    bool holds_raw;
    pier__link link;
    pier__terminal_mode saved; /* from before the first of the present holders */
} pier__terminal;

pier_status pier__terminal_set_raw(pier__terminal *terminal, bool raw);

/* Gives up the stream's hold on raw mode, if it has one. The last holder restores the mode. */
void pier__terminal_release(pier__terminal *terminal);

#endif
