/* Acts as the user of a child's terminal: types this program's input on it, and keeps it at the
 * size of this program's own terminal. */
#ifndef KEYBOARD_H
#define KEYBOARD_H

#include <pier.h>

/* Opens standard input, and puts it in raw mode if it is a terminal. If it, `output` or `errors` is
 * a terminal, stores the size in `opts`. */
pier_status keyboard_open(pier_stream *output, pier_stream *errors, pier_spawn_opts *opts);

typedef void keyboard_failure(const char *subject, int64_t status);

/* Starts to type on `keys`, which is the input of the terminal of `child`. All its operations are
 * in the background. Returns a positive number, or a negative status. */
pier_op keyboard_connect(pier_process *child, pier_stream *keys, keyboard_failure *on_failure);

/* Makes a newline begin at the left edge again, for a message of this program's own. */
void keyboard_restore_newlines(void);

#endif
