/* File change notifications with ReadDirectoryChangesW. Only directories can be marked. The first
 * read on a handle fixes the handle's filter, so each mark has one handle for one combination of
 * directory and scope.
 *
 * Windows cancels a read when the thread that started it exits, and pool threads do exit. The reads
 * are therefore started on the loop's thread. Between two reads, the kernel buffers the changes, up
 * to the size of the first read's buffer. When a read completes, a Windows wait thread adds its
 * mark to the queue's ready list. */
#include "backend/watch_calls.h"
#include "base/path.h"
#include "base/splay.h"
#include "win/error.h"
#include "win/metadata.h"
#include "win/nt.h"
#include "win/object_wait.h"
#include "win/system.h"

#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>

/* Network file systems do not accept a buffer larger than RECORDS_SIZE. */
enum { RECORDS_SIZE = 64 * 1024, NAME_RECORDS_SIZE = 16 * 1024, MARKS_PER_TURN = 16 };

/* A directory's modification time changes whenever its entries change, so the filter for
 * PIER__MARK_NAMES must not include that time. */
#define NAME_CHANGES                                                                               \
    (FILE_NOTIFY_CHANGE_FILE_NAME | FILE_NOTIFY_CHANGE_DIR_NAME | FILE_NOTIFY_CHANGE_ATTRIBUTES |  \
     FILE_NOTIFY_CHANGE_SECURITY)
#define ALL_CHANGES                                                                                \
    (NAME_CHANGES | FILE_NOTIFY_CHANGE_SIZE | FILE_NOTIFY_CHANGE_LAST_WRITE |                      \
     FILE_NOTIFY_CHANGE_CREATION)

typedef struct queue {
    pier__awaitable awaitable; /* its event is set while `ready` is not empty */
    SRWLOCK lock;              /* guards the two fields below, and each registered mark */
    pier__splay registered;    /* the active marks, keyed by identity */
    pier__list ready;
} queue;

static_assert(sizeof(queue) <= sizeof(pier__large_endpoint), "it fits an endpoint");

typedef struct identity {
    uint64_t device, inode, scope;
    uint64_t unique; /* the mark's address if the file system has no file ids; otherwise 0 */
} identity;

/* The number that identifies a mark to the portable code is the address of this struct. */
typedef struct directory_mark {
    pier__link node, ready_link;
    queue *queue;
    identity identity;
    size_t references;
    bool is_registered, is_ready;

    HANDLE directory, event;
    pier__registered_wait wait;
    OVERLAPPED overlapped;
    bool is_reading; /* a read was started, and its result has not been collected */
    DWORD size;
    DWORD records[];
} directory_mark;

static int compare(const void *key, const pier__link *node)
{
    return memcmp(key, &PIER__CONST_CONTAINER_OF(node, directory_mark, node)->identity,
                  sizeof(identity));
}

/* The caller must hold the queue's lock. */
static void make_ready(directory_mark *self)
{
    if (self->is_ready || !self->is_registered)
        return;
    self->is_ready = true;
    pier__list_push(&self->queue->ready, &self->ready_link);
    SetEvent(self->queue->awaitable.signal);
}

/* Removes the mark from the queue, so that the loop does not process it again. The caller must hold
 * the queue's lock. */
static void unregister_mark(directory_mark *self)
{
    if (self->is_registered)
        pier__splay_remove(&self->queue->registered, compare, &self->identity);
    if (self->is_ready)
        pier__list_remove(&self->queue->ready, &self->ready_link);
    self->is_registered = self->is_ready = false;
}

static void CALLBACK on_read_complete(void *argument, BOOLEAN timed_out)
{
    (void)timed_out;
    directory_mark *self = argument;
    AcquireSRWLockExclusive(&self->queue->lock);
    make_ready(self);
    ReleaseSRWLockExclusive(&self->queue->lock);
}

static DWORD begin_read(directory_mark *self)
{
    uint64_t scope = self->identity.scope;
    self->overlapped = (OVERLAPPED){.hEvent = self->event};
    DWORD error = pier__error_unless(ReadDirectoryChangesW(
        self->directory, self->records, self->size, scope == PIER__MARK_TREE,
        scope == PIER__MARK_NAMES ? NAME_CHANGES : ALL_CHANGES, NULL, &self->overlapped, NULL));
    self->is_reading = !error;
    return error;
}

static bool has_result(const directory_mark *self)
{
    const volatile OVERLAPPED *overlapped = &self->overlapped;
    bool ended = overlapped->Internal != STATUS_PENDING;
    atomic_thread_fence(memory_order_acquire);
    return ended;
}

/* Cancels the read and waits for it to complete, because the kernel owns the buffer until then. No
 * wait thread may be registered on the event during this call. */
static void cancel_read(directory_mark *self)
{
    if (!self->is_reading)
        return;
    CancelIoEx(self->directory, &self->overlapped);
    while (!has_result(self))
        WaitForSingleObject(self->event, INFINITE);
    self->is_reading = false;
}

static void free_mark(directory_mark *self)
{
    pier__registered_wait_end(&self->wait);
    cancel_read(self);
    pier__close_if_open(self->event);
    pier__close_if_open(self->directory);
    free(self);
}

static DWORD open_directory(directory_mark *self, const char *text)
{
    const pier__open_params params = {FILE_LIST_DIRECTORY, FILE_OPEN, FILE_DIRECTORY_FILE};
    pier__path path;
    HANDLE directory;
    DWORD error = pier__path_absolute(&path, text);
    if (!error)
        error = pier__nt_open(NULL, &path, params, &directory);
    if (error)
        return error;
    self->directory = directory;
    pier_stat stat = {0};
    error = pier__file_get_stat(directory, &stat);
    self->identity.device = stat.device;
    self->identity.inode = stat.inode;
    self->identity.unique = stat.inode ? 0 : (uintptr_t)self;
    return error;
}

/* Starts a first read and cancels it. That read shows whether the file system supports
 * notifications, and makes the kernel buffer changes from then on. */
static DWORD start(directory_mark *self)
{
    self->event = CreateEventW(NULL, FALSE, FALSE, NULL);
    DWORD error = self->event ? begin_read(self) : GetLastError();
    if (error)
        return pier__nt_is_unsupported(error) ? ERROR_NOT_SUPPORTED : error;
    cancel_read(self);
    return pier__registered_wait_start(&self->wait, self->event, 0, on_read_complete, self);
}

/* Returns a new reference to the registered mark that has the candidate's identity. If there is no
 * such mark and the candidate has been started, this registers and returns the candidate. Otherwise
 * it returns NULL. */
static directory_mark *find_or_register(directory_mark *candidate)
{
    queue *owner = candidate->queue;
    AcquireSRWLockExclusive(&owner->lock);
    pier__link *node = pier__splay_find(&owner->registered, compare, &candidate->identity);
    directory_mark *found = node ? PIER__CONTAINER_OF(node, directory_mark, node) : NULL;
    if (!found && candidate->wait.registration) {
        found = candidate;
        found->is_registered = true;
        pier__splay_add(&owner->registered, compare, &found->identity, &found->node);
        make_ready(found);
    }
    if (found)
        found->references++;
    ReleaseSRWLockExclusive(&owner->lock);
    return found;
}

static pier_status mark_path(pier__caller *caller, pier__large_endpoint *endpoint, const char *path,
                             pier__mark_scope scope, uint64_t *mark)
{
    if (scope == PIER__MARK_SELF || scope == PIER__MARK_CONTENTS)
        return PIER_UNSUPPORTED;
    DWORD size = scope == PIER__MARK_NAMES ? NAME_RECORDS_SIZE : RECORDS_SIZE;
    directory_mark *candidate = malloc(sizeof *candidate + size);
    if (!candidate)
        return pier__call_result(caller, ERROR_NOT_ENOUGH_MEMORY);
    *candidate =
        (directory_mark){.queue = (queue *)endpoint, .identity.scope = scope, .size = size};
    DWORD error = open_directory(candidate, path);
    directory_mark *shared = error ? NULL : find_or_register(candidate);
    if (!error && !shared) {
        error = start(candidate);
        shared = error ? NULL : find_or_register(candidate);
    }
    *mark = (uintptr_t)shared;
    if (shared != candidate)
        free_mark(candidate);
    return pier__call_result(caller, error);
}

static void unmark(pier__large_endpoint *endpoint, uint64_t mark)
{
    queue *owner = (queue *)endpoint;
    /* NOLINTNEXTLINE(performance-no-int-to-ptr): the interface passes marks as numbers */
    directory_mark *self = (directory_mark *)(uintptr_t)mark;
    AcquireSRWLockExclusive(&owner->lock);
    bool is_last = --self->references == 0;
    if (is_last)
        unregister_mark(self);
    ReleaseSRWLockExclusive(&owner->lock);
    if (is_last)
        free_mark(self);
}

static pier__fs_event_kind kind_of(const directory_mark *self, DWORD action)
{
    switch (action) {
    case FILE_ACTION_ADDED:
    case FILE_ACTION_RENAMED_NEW_NAME:
        return PIER__FS_EVENT_CREATED;
    case FILE_ACTION_REMOVED:
    case FILE_ACTION_RENAMED_OLD_NAME:
        return PIER__FS_EVENT_REMOVED;
    default:
        return self->identity.scope == PIER__MARK_NAMES ? PIER__FS_EVENT_METADATA
                                                        : PIER__FS_EVENT_WRITTEN;
    }
}

/* Returns whether the name could contain an 8.3 short name, such as "LONGNA~1". */
static bool may_be_short_name(const char *name)
{
    for (const char *tilde = name; (tilde = strchr(tilde, '~')); tilde++) {
        if (tilde[1] >= '1' && tilde[1] <= '9')
            return true;
    }
    return false;
}

static void use_slashes(char *name)
{
    for (char *separator = name; (separator = strchr(separator, '\\'));)
        *separator = '/';
}

/* Passes each change record to `receive`. Returns false if any change was lost. */
static bool deliver_records(const directory_mark *self, size_t size, pier__fs_event_fn *receive,
                            void *context)
{
    for (size_t at = 0; at < size;) {
        const FILE_NOTIFY_INFORMATION *record = (const void *)((const char *)self->records + at);
        char *name = pier__narrow(record->FileName, record->FileNameLength / sizeof(WCHAR));
        if (!name)
            return false;
        use_slashes(name);
        if (*name)
            receive(context, &(pier__fs_event){kind_of(self, record->Action), (uintptr_t)self, name,
                                               .may_be_alias = may_be_short_name(name)});
        free(name);
        at = record->NextEntryOffset ? at + record->NextEntryOffset : size;
    }
    return size > 0;
}

/* These errors mean that the buffer overflowed, or that the thread that started the read has
 * exited. */
static bool has_lost_changes(DWORD error)
{
    return error == ERROR_NOTIFY_ENUM_DIR || error == ERROR_OPERATION_ABORTED;
}

/* Delivers the result of the last read, and starts the next read. After an error, this closes the
 * directory's handle: reads fail on a directory that is being removed, and the removal may not
 * finish until the handle is closed. */
static void process_mark(directory_mark *self, pier__fs_event_fn *receive, void *context)
{
    if (self->is_reading && !has_result(self))
        return;
    DWORD error = 0;
    bool is_complete = true;
    if (self->is_reading) {
        DWORD size = 0;
        self->is_reading = false;
        error = pier__error_unless(
            GetOverlappedResult(self->directory, &self->overlapped, &size, FALSE));
        is_complete = !error && deliver_records(self, size, receive, context);
    }
    if (!error || has_lost_changes(error))
        error = begin_read(self);
    if (error) {
        unregister_mark(self);
        CloseHandle(self->directory);
        self->directory = NULL;
    }
    if (error || !is_complete)
        receive(context, &(pier__fs_event){PIER__FS_EVENT_MARK_LOST, (uintptr_t)self, ""});
}

static void read_events(pier__large_endpoint *endpoint, pier__fs_event_fn *receive, void *context)
{
    queue *self = (queue *)endpoint;
    AcquireSRWLockExclusive(&self->lock);
    for (int count = 0; count < MARKS_PER_TURN && !pier__list_empty(&self->ready); count++) {
        directory_mark *next =
            PIER__CONTAINER_OF(pier__list_pop(&self->ready), directory_mark, ready_link);
        next->is_ready = false;
        process_mark(next, receive, context);
    }
    if (pier__list_empty(&self->ready))
        ResetEvent(self->awaitable.signal);
    ReleaseSRWLockExclusive(&self->lock);
}

static pier_status open_queue(pier__caller *caller, pier__large_endpoint *endpoint)
{
    queue *self = (queue *)endpoint;
    InitializeSRWLock(&self->lock);
    self->awaitable.signal = CreateEventW(NULL, TRUE, FALSE, NULL);
    return pier__call_result(caller, self->awaitable.signal ? 0 : GetLastError());
}

static void close_queue(pier__large_endpoint *endpoint)
{
    CloseHandle(((queue *)endpoint)->awaitable.signal);
}

/* Compares without regard to case. Names that are too long for any directory entry sort after all
 * other names, in byte order. */
static int compare_names(const char *one, const char *other)
{
    WCHAR wide[2][MAX_PATH];
    size_t length;
    bool one_fits = !pier__widen_into(wide[0], MAX_PATH, one, strlen(one), &length);
    bool other_fits = !pier__widen_into(wide[1], MAX_PATH, other, strlen(other), &length);
    if (one_fits && other_fits)
        return CompareStringOrdinal(wide[0], -1, wide[1], -1, TRUE) - CSTR_EQUAL;
    return one_fits == other_fits ? strcmp(one, other) : other_fits - one_fits;
}

static DWORD find_long_name(const char *directory, const char *name, char **result)
{
    char *joined = pier__path_join(&pier__win_fs.syntax, directory, name);
    if (!joined)
        return ERROR_NOT_ENOUGH_MEMORY;
    for (char *slash = joined; (slash = strchr(slash, '/'));)
        *slash = '\\';
    pier__path path;
    DWORD error = pier__path_absolute(&path, joined);
    free(joined);
    if (error)
        return error;
    size_t end = GetLongPathNameW(pier__path_for_win32(&path), path.text, PIER__PATH_CAPACITY);
    if (end == 0 || end >= PIER__PATH_CAPACITY)
        return end ? ERROR_FILENAME_EXCED_RANGE : GetLastError();
    size_t names = 1;
    for (const char *at = name; *at; at++)
        names += *at == '/';
    size_t first = end;
    while (first > 0 && (path.text[first - 1] != L'\\' || --names > 0))
        first--;
    *result = pier__narrow(path.text + first, end - first);
    if (*result)
        use_slashes(*result);
    return *result ? 0 : ERROR_NOT_ENOUGH_MEMORY;
}

/* Windows reports a name in the form that the changing program used, which may be an 8.3 short
 * name. If the file no longer exists, its long name cannot be found. */
static pier_status long_name(pier__caller *caller, const char *directory, const char *name,
                             char **result)
{
    *result = NULL;
    DWORD error = may_be_short_name(name) ? find_long_name(directory, name, result) : 0;
    return pier__call_result(caller, pier__is_shortage_error(error) ? error : 0);
}

const pier__watch_calls pier__win_watches = {.marks_trees = true,
                                             .open = open_queue,
                                             .read = read_events,
                                             .close = close_queue,
                                             .mark = mark_path,
                                             .unmark = unmark,
                                             .compare_names = compare_names,
                                             .long_name = long_name};
