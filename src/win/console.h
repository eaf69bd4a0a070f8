/* The console, as a terminal that speaks UTF-8. These return 0 or an error. */
#ifndef PIER_WIN_CONSOLE_H
#define PIER_WIN_CONSOLE_H

#include "native.h"

#include "backend/backend.h"

#include <stdatomic.h>

typedef struct pier__console {
    bool is_input;
    /* The buffer's and the window's, at the last resize since the mode changed; or 0. */
    _Atomic uint64_t sizes;

    /* The reading thread's. */
    WCHAR high_surrogate;
    bool in_line; /* the console holds the rest of a line that was entered */

    /* The writing thread's: the start of a character whose other bytes have yet to come. */
    uint8_t partial_count;
    char partial[3];
} pier__console;

/* False if `handle` is no console's. */
bool pier__console_init(pier__console *console, HANDLE handle);

/* Does a PIER__BLOCKING_READ. The event `stop` ends it, unless a line has been begun; see
 * line.h. A resize that it meets goes to the traps. */
DWORD pier__console_read(pier__console *console, HANDLE handle, HANDLE stop,
                         pier__request *request);

/* Does a PIER__BLOCKING_WRITE. */
DWORD pier__console_write(pier__console *console, HANDLE handle, pier__request *request);

/* The size of the window, not of the buffer that scrolls behind it. */
DWORD pier__console_size(const pier__console *console, HANDLE handle, uint32_t *columns,
                         uint32_t *rows);

#endif
