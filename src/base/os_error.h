/* What the platform knows about one of its error codes. */
#ifndef PIER_BASE_OS_ERROR_H
#define PIER_BASE_OS_ERROR_H

#include <pier/status.h>

enum { PIER__OS_MESSAGE_SIZE = 1024 };

typedef struct pier__os_error {
    const char *family;                  /* what the platform calls its codes, such as "errno" */
    pier_status status;                  /* the status that pier usually reports for the code */
    char message[PIER__OS_MESSAGE_SIZE]; /* in UTF-8, and empty if the OS has none */
} pier__os_error;

/* Each platform defines this function. Any thread may call it, and it changes neither errno nor
 * the last error of Windows. */
void pier__os_error_describe(int32_t code, pier__os_error *error);

#endif
