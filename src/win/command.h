/* A command as CreateProcessW takes it: one line of text, and one block of variables. */
#ifndef PIER_WIN_COMMAND_H
#define PIER_WIN_COMMAND_H

#include "native.h"

#include "backend/system.h"

/* Each is from malloc. */
typedef struct pier__wide_command {
    WCHAR *program; /* cmd.exe, for a batch file */
    WCHAR *line;
    WCHAR *environment;
    WCHAR *directory; /* may be NULL */
} pier__wide_command;

/* Fills a zeroed `wide`, which is to be freed after a failure too. It blocks. */
pier_status pier__command_widen(pier__caller *caller, const pier__command *command,
                                pier__wide_command *wide);

void pier__command_free(pier__wide_command *wide);

#endif
