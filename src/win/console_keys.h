/* Translates the console's input records to characters. */
#ifndef PIER_WIN_CONSOLE_KEYS_H
#define PIER_WIN_CONSOLE_KEYS_H

#include "native.h"

typedef struct pier__keystroke {
    WCHAR unit; /* a UTF-16 code unit, which may be NUL */
    WORD repeat_count;
} pier__keystroke;

/* Returns the character that a record types. If the record types nothing, the result is all
 * zeros. */
pier__keystroke pier__keystroke_of(const INPUT_RECORD *record);

#endif
