/* The Windows console as a UTF-8 terminal. The functions that return a DWORD return 0 or a Windows
 * error code. */
#ifndef PIER_WIN_CONSOLE_H
#define PIER_WIN_CONSOLE_H

#include "native.h"

#include "backend/backend.h"

#include <stdatomic.h>

typedef struct pier__console {
    bool is_input;
    /* The packed sizes of the screen buffer and the window at the last resize. It is 0 if there has
     * been no resize since the mode changed. */
    _Atomic uint64_t sizes;

    /* Only the reading thread uses these two fields. `high_surrogate` is the first half of a
     * surrogate pair whose second half has not been read yet, or 0. */
    WCHAR high_surrogate;
    bool in_line; /* the console still holds the rest of an entered line */

    /* Only the writing thread uses these two fields. They hold the start of a UTF-8 sequence whose
     * remaining bytes have not been written yet. */
    uint8_t partial_count;
    char partial[3];
} pier__console;

/* Returns false if `handle` is not a console handle. */
bool pier__console_init(pier__console *console, HANDLE handle);

/* Performs a PIER__BLOCKING_READ. Signalling the event `stop` ends the read, unless the user has
 * begun a line (see console_line.h). If the read finds a resize event, it delivers
 * PIER_SIGNAL_RESIZE to the signal traps. */
DWORD pier__console_read(pier__console *console, HANDLE handle, HANDLE stop,
                         pier__request *request);

/* Performs a PIER__BLOCKING_WRITE. */
DWORD pier__console_write(pier__console *console, HANDLE handle, pier__request *request);

/* Gets the size of the visible window, not the size of the scrollback buffer. */
DWORD pier__console_size(const pier__console *console, HANDLE handle, uint32_t *columns,
                         uint32_t *rows);

#endif
