/* Converts a command to the form that CreateProcessW needs: one command line and one environment
 * block, in UTF-16. */
#ifndef PIER_WIN_COMMAND_H
#define PIER_WIN_COMMAND_H

#include "native.h"

#include "backend/system.h"

/* Each string is allocated with malloc. */
typedef struct pier__wide_command {
    WCHAR *program; /* the path of cmd.exe if the command is a batch file */
    WCHAR *line;
    WCHAR *environment;
    WCHAR *directory; /* may be NULL */
} pier__wide_command;

/* Fills `wide`, which must be zeroed. The call blocks. The caller must call pier__command_free()
 * afterwards, even after a failure. */
pier_status pier__command_widen(pier__caller *caller, const pier__command *command,
                                pier__wide_command *wide);

void pier__command_free(pier__wide_command *wide);

#endif
