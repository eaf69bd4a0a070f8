/* Listening and connecting for local streams, which are named pipes on Windows.
 *
 * Each client uses up one instance of the pipe, so the instances that a listener keeps ready are
 * its listen backlog. The instances signal an event, and are not associated with the completion
 * port. A handle's completion key can never change, and an instance's stream is not known until the
 * instance is accepted. */
#include "win/local.h"

#include "base/memory.h"
#include "win/drivers.h"
#include "win/error.h"
#include "win/system.h"
#include "win/utf16.h"

#include <stdlib.h>
#include <wchar.h>

/* Each accept looks at every instance, so their number has a limit. */
enum { DEFAULT_INSTANCES = 16, MAX_INSTANCES = 256 };

typedef struct pier__pipe_instance {
    HANDLE pipe;
    OVERLAPPED wait;
    enum { IDLE, WAITING, CONNECTED } state;
} instance;

typedef pier__pipe_listener listener;

static bool is_separator(WCHAR character)
{
    return character == L'\\' || character == L'/';
}

static bool has_prefix(const WCHAR *text)
{
    return is_separator(text[0]) && is_separator(text[1]) && (text[2] == L'.' || text[2] == L'?') &&
           is_separator(text[3]) && _wcsnicmp(text + 4, L"pipe", 4) == 0 && is_separator(text[8]);
}

/* Stores the full pipe name in `config`, with the prefix \\?\pipe\ . With the prefix \\.\ , Windows
 * would let ".." escape from the pipe namespace to any file or device. Separators are normalised as
 * Windows does for \\.\ , so that other programs find the same pipe. */
static DWORD normalise_name(pier__pipe_config *config, const pier_local_name *name)
{
    WCHAR given[sizeof config->name / sizeof(WCHAR)];
    size_t length;
    DWORD error =
        pier__widen_into(given, sizeof given / sizeof *given, name->text, name->length, &length);
    if (error)
        return error;
    const WCHAR *next = has_prefix(given) ? given + PIER__PIPE_PREFIX_LENGTH : given;
    if (wcslen(next) > PIER__MAX_PIPE_NAME)
        return ERROR_FILENAME_EXCED_RANGE;

    WCHAR *start = wcscpy(config->name, PIER__PIPE_PREFIX) + PIER__PIPE_PREFIX_LENGTH;
    WCHAR *end = start;
    for (; *next; next++) {
        if (!is_separator(*next))
            *end++ = *next;
        else if (end[-1] != L'\\')
            *end++ = L'\\';
    }
    *end = L'\0';
    return end == start ? ERROR_INVALID_NAME : 0;
}

static bool is_pending(const instance *slot)
{
    return slot->state == WAITING &&
           !HasOverlappedIoCompleted((volatile const OVERLAPPED *)&slot->wait);
}

static void close_instance(instance *slot, HANDLE signal)
{
    if (is_pending(slot))
        CancelIoEx(slot->pipe, &slot->wait);
    while (ResetEvent(signal) && is_pending(slot))
        WaitForSingleObject(signal, INFINITE);
    CloseHandle(slot->pipe);
}

static void stop_listening(pier__large_endpoint *endpoint)
{
    listener *self = (listener *)endpoint;
    for (size_t i = 0; i < self->count; i++)
        close_instance(&self->instances[i], self->awaitable.signal);
    pier__close_if_open(self->awaitable.signal);
    free(self->instances);
    free(self->config);
}

static DWORD open_listener(listener *self, const pier_local_name *name, size_t count)
{
    SID everyone = {SID_REVISION, 1, {SECURITY_WORLD_SID_AUTHORITY}, {SECURITY_WORLD_RID}};
    self->instances = calloc(count, sizeof *self->instances);
    pier__pipe_config *config = self->config = calloc(1, sizeof *config);
    if (!self->instances || !config)
        return ERROR_NOT_ENOUGH_MEMORY;
    config->direction = PIPE_ACCESS_DUPLEX;
    config->instances = PIPE_UNLIMITED_INSTANCES;
    self->awaitable.object =
        (pier__object){.handle = INVALID_HANDLE_VALUE, .role = PIER__AS_PIPE_LISTENER};
    self->awaitable.signal = CreateEventW(NULL, TRUE, FALSE, NULL);
    DWORD error = self->awaitable.signal ? normalise_name(config, name) : GetLastError();
    if (!error)
        error = pier__pipe_restrict(config, name->flags & PIER_LOCAL_PUBLIC ? &everyone : NULL);
    while (!error && self->count < count) {
        error = pier__pipe_create(config, self->count == 0, &self->instances[self->count].pipe);
        self->count += !error;
    }
    return error;
}

static pier_status listen_on(pier__caller *caller, pier__large_endpoint *endpoint,
                             const pier_local_name *name, uint32_t backlog)
{
    if (name->flags & PIER_LOCAL_ABSTRACT)
        return PIER_UNSUPPORTED;
    size_t count = backlog ? pier__min_size(backlog, MAX_INSTANCES) : DEFAULT_INSTANCES;
    pier_status status =
        pier__call_result(caller, open_listener((listener *)endpoint, name, count));
    if (status != PIER_OK)
        stop_listening(endpoint);
    return status == PIER_EXISTS ? PIER_ADDRESS_IN_USE : status;
}

static pier_status connect_to(pier__caller *caller, pier__endpoint *stream,
                              const pier_local_name *name)
{
    if (name->flags & PIER_LOCAL_ABSTRACT)
        return PIER_UNSUPPORTED;
    pier__pipe_config config;
    DWORD error = normalise_name(&config, name);
    if (!error)
        error = pier__pipe_connect(config.name, name->flags, pier__object_of(stream));
    return error == ERROR_PIPE_BUSY ? PIER__AGAIN : pier__call_result(caller, error);
}

const pier__local_calls pier__win_local = {
    .listen = listen_on,
    .stop_listening = stop_listening,
    .connect = connect_to,
    .pair = pier__pipe_pair,
    .identities = &pier__win_identities,
    .socket_passing = &pier__win_socket_passing,
};

/* Starts to wait for a client on an idle instance. Returns an error only for lack of resources, and
 * otherwise 0. After any other error the instance counts as connected. A client that has already
 * disconnected may have left data, and any other fault will appear on the accepted stream. */
static DWORD begin_wait(instance *slot, HANDLE signal)
{
    slot->wait = (OVERLAPPED){.hEvent = signal};
    DWORD error = pier__error_unless(ConnectNamedPipe(slot->pipe, &slot->wait));
    if (pier__is_shortage_error(error))
        return error;
    slot->state = error == ERROR_IO_PENDING ? WAITING : CONNECTED;
    return 0;
}

/* A wait that failed makes the instance idle again. Windows cancels a wait when the thread that
 * started it exits, and a loop may outlive that thread. */
static void update_state(instance *slot)
{
    if (slot->state == WAITING && !is_pending(slot))
        slot->state = slot->wait.Internal == 0 ? CONNECTED : IDLE;
}

/* Returns a connected instance, or NULL. After NULL, the next client will set the event, unless
 * `*shortage` reports a lack of resources. Starting a wait resets the event, so the second pass
 * checks all the instances after every wait has started. */
static instance *find_connected(listener *self, DWORD *shortage)
{
    *shortage = 0;
    ResetEvent(self->awaitable.signal);
    for (size_t i = 0; i < self->count; i++) {
        instance *slot = &self->instances[(self->oldest + i) % self->count];
        update_state(slot);
        if (slot->state == IDLE && !*shortage)
            *shortage = begin_wait(slot, self->awaitable.signal);
    }
    for (size_t i = 0; i < self->count; i++) {
        instance *slot = &self->instances[(self->oldest + i) % self->count];
        update_state(slot);
        if (slot->state == CONNECTED)
            return slot;
        if (slot->state == IDLE)
            SetEvent(self->awaitable.signal);
    }
    return NULL;
}

/* Creates the replacement instance first. If that fails, the client keeps waiting, as it would in a
 * socket's listen backlog. */
static void accept_instance(listener *self, instance *slot, pier__tcp_request *call)
{
    HANDLE replacement = NULL;
    pier__set_result(&call->request, pier__pipe_create(self->config, false, &replacement));
    if (call->request.status != PIER_OK)
        return;
    *pier__object_of(call->accepted) =
        (pier__object){.handle = slot->pipe, .role = PIER__AS_PIPE, .has_messages = true};
    *slot = (instance){.pipe = replacement};
    self->oldest = (size_t)(slot - self->instances + 1) % self->count;
}

static void submit(pier__port *port, pier__object *object, pier__request *request)
{
    DWORD shortage;
    if (find_connected((listener *)object, &shortage) || shortage)
        pier__port_finish(port, object, request);
    else
        pier__object_wait_driver.submit(port, object, request);
}

static void cancel(pier__port *port, pier__object *object, pier__request *request)
{
    pier__object_wait_driver.cancel(port, object, request);
}

static void finalise(pier__port *port, pier__object *object, pier__request *request)
{
    pier__object_wait_driver.finalise(port, object, request);
    DWORD shortage;
    instance *slot = find_connected((listener *)object, &shortage);
    if (slot)
        accept_instance((listener *)object, slot, (pier__tcp_request *)request);
    else if (request->status == PIER_OK && shortage)
        pier__set_result(request, shortage);
    else if (request->status == PIER_OK)
        request->status = PIER__AGAIN;
}

const pier__driver pier__pipe_listener_driver = {submit, cancel, finalise};
