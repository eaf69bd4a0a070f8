/* What the console's input records type. */
#ifndef PIER_WIN_CONSOLE_KEYS_H
#define PIER_WIN_CONSOLE_KEYS_H

#include "native.h"

typedef struct pier__keystroke {
    WCHAR unit; /* may be NUL */
    WORD repeat_count;
} pier__keystroke;

/* All zero for a record that types nothing. */
pier__keystroke pier__keystroke_of(const INPUT_RECORD *record);

#endif
