/* A terminal's modes: raw mode and binary output. A terminal has one state of each mode, however
 * many streams, loops and threads use it. */
#ifndef PIER_STREAM_TERMINAL_H
#define PIER_STREAM_TERMINAL_H

#include "loop/loop.h"

/* A stream's hold on one mode of its terminal. */
typedef struct pier__mode_hold {
    /* These three are zero until the stream first changes the mode. */
    struct pier__terminal *terminal;
    pier__mode mode;
    uint64_t id; /* identifies the terminal */

    /* The process-wide terminal lock guards these fields, because other threads also change
     * them. */
    bool is_held;
    pier__link link;
    pier__terminal_settings saved; /* the settings from before the first of the present holds */
} pier__mode_hold;

/* To initialise the struct, zero it and set `loop` and `stream`. */
typedef struct pier__terminal {
    pier_loop *loop;
    pier__large_endpoint *stream;
    pier__mode_hold holds[PIER__MODE_COUNT];
} pier__terminal;

pier_status pier__terminal_set(pier__terminal *terminal, pier__mode mode, bool is_on);

/* Releases the stream's holds. Releasing the last hold on a mode of a terminal restores the saved
 * settings. */
void pier__terminal_release(pier__terminal *terminal);

#endif
