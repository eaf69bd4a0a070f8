/* Retrying with exponential backoff while a file is busy. On Windows, a virus scanner or an indexer
 * opens each file that has changed. Until that program closes the file, the file cannot be removed,
 * renamed or replaced. */
#include "fs/busy_retry.h"

#include "backend/stat_helpers.h"

/* The first pause is 1 ms, and each pause doubles up to MAX_PAUSE_MS, which is therefore also the
 * longest delay of a cancellation. The other two limits are on the sum of the pauses: for brief
 * work, and for any work. */
enum { MAX_PAUSE_MS = 32, BRIEF_PAUSE_MS = 7, TOTAL_PAUSE_MS = 2000 };

bool pier__fs_should_retry(pier__caller *caller, uint32_t *paused_ms, pier_status *status)
{
    const pier__fs_calls *fs = pier__fs(caller);
    if (*status == PIER_BUSY && *paused_ms == 0) {
        *paused_ms = caller->paused_ms;
        caller->paused_ms = 0;
    }
    uint32_t remaining_ms = TOTAL_PAUSE_MS - *paused_ms;
    if (*status != PIER_BUSY || !fs->pause || remaining_ms == 0)
        return false;
    if (caller->is_brief && *paused_ms >= BRIEF_PAUSE_MS) {
        caller->paused_ms = *paused_ms;
        *status = PIER__TOO_LONG;
        return false;
    }
    uint32_t pause = *paused_ms < MAX_PAUSE_MS ? *paused_ms + 1 : MAX_PAUSE_MS;
    pause = pause < remaining_ms ? pause : remaining_ms;
    fs->pause(pause);
    *paused_ms += pause;
    if (pier__is_cancelled(caller))
        *status = PIER_CANCELLED;
    return *status == PIER_BUSY;
}

pier_status pier__fs_remove(pier__caller *caller, pier__path_at path_at, bool is_directory)
{
    if (!is_directory && pier__fs_is_slow_to_free(caller, path_at))
        return PIER__TOO_LONG;
    pier_status status;
    PIER__FS_RETRY(caller, status, pier__fs(caller)->remove(caller, path_at, is_directory));
    return status;
}

/* Returns a caller that is never cancelled. It is for steps that must follow a change that has
 * already been made. */
static pier__caller without_cancel(const pier__caller *caller)
{
    static const atomic_bool never;
    return (pier__caller){caller->backend, &never};
}

void pier__fs_remove_temp(const pier__caller *caller, const char *path)
{
    pier__caller own_caller = without_cancel(caller);
    pier__fs_remove(&own_caller, (pier__path_at){path}, false);
}

pier_status pier__fs_sync_directory(pier__caller *caller, pier__path_at path_at)
{
    pier__caller own_caller = without_cancel(caller);
    pier_status status;
    PIER__FS_RETRY(&own_caller, status, pier__fs(caller)->sync_directory(&own_caller, path_at));
    caller->os_error = own_caller.os_error;
    return status;
}
