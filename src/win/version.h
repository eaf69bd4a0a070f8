/* Detects the version of Windows and its optional functions. Any thread may call these
 * functions. */
#ifndef PIER_WIN_VERSION_H
#define PIER_WIN_VERSION_H

#include "native.h"

typedef void pier__any_function(void);

/* Looks up a function of ntdll.dll that no import library provides. Returns NULL if this system
 * lacks the function. */
pier__any_function *pier__ntdll_function(const char *name);

/* Returns the real build number of Windows, regardless of the versions that the program's manifest
 * names. Returns 0 if the number is unknown. */
DWORD pier__windows_build(void);

#endif
