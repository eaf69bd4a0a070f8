/* Retrying a step while a file is busy. These functions block, so they run on pool threads. */
#ifndef PIER_FS_BUSY_RETRY_H
#define PIER_FS_BUSY_RETRY_H

#include "backend/system.h"

/* Returns whether to retry a step that ended with `*status`. Before it returns true, it sleeps for
 * the backoff. If the work is cancelled during that pause, `*status` becomes PIER_CANCELLED. If the
 * work is brief, `*status` becomes PIER__TOO_LONG after a few pauses. `*paused_ms` is the sum of
 * the step's pauses, and must be 0 at first. */
bool pier__fs_should_retry(pier__caller *caller, uint32_t *paused_ms, pier_status *status);

/* Evaluates `step`, again and again while a file is busy, and stores its final status in
 * `status`. */
#define PIER__FS_RETRY(caller, status, step)                                                       \
    do {                                                                                           \
        uint32_t step_paused_ms = 0;                                                               \
        do                                                                                         \
            (status) = (step);                                                                     \
        while (pier__fs_should_retry(caller, &step_paused_ms, &(status)));                         \
    } while (0)

/* Removes a name. This function blocks, and retries while the file is busy. */
pier_status pier__fs_remove(pier__caller *caller, pier__path_at path_at, bool is_directory);

/* These two functions also block and retry, but they ignore cancellation. pier__fs_remove_temp()
 * removes a temporary file if it can, and does not change `caller->os_error`. */
void pier__fs_remove_temp(const pier__caller *caller, const char *path);
pier_status pier__fs_sync_directory(pier__caller *caller, pier__path_at path_at);

#endif
