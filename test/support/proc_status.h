/* Reads Linux's /proc/self/status. */
#ifndef TEST_PROC_STATUS_H
#define TEST_PROC_STATUS_H

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* Returns the number after a label such as "Threads:", or 0 if there is none. */
static inline size_t proc_status_number(const char *label)
{
    size_t number = 0;
    FILE *file = fopen("/proc/self/status", "re");
    for (char line[256]; file && fgets(line, sizeof line, file);) {
        if (strncmp(line, label, strlen(label)) == 0)
            number = (size_t)strtoull(line + strlen(label), NULL, 10);
    }
    if (file)
        fclose(file);
    return number;
}

#endif
