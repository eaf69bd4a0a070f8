/* Overlapped calls that report their completion through an event. */
#include "win/event_calls.h"

#include "win/error.h"
#include "win/registered_wait.h"

typedef struct event_call {
    void *link;
    HANDLE port, event;
    pier__registered_wait wait;
    pier__object *object;
    OVERLAPPED *overlapped;
} event_call;

static uintptr_t address_of_overlapped(void **link)
{
    return (uintptr_t)PIER__CONTAINER_OF(link, event_call, link)->overlapped;
}

void pier__event_calls_init(pier__hash *calls, pier__buffers *buffers)
{
    pier__hash_init(calls, buffers, address_of_overlapped);
}

void pier__post_packet(HANDLE port, ULONG_PTR key, OVERLAPPED *overlapped)
{
    /* Posting fails only while the kernel is out of memory. The loop must not miss the packet, so
     * retry until it succeeds. */
    while (!PostQueuedCompletionStatus(port, 0, key, overlapped))
        Sleep(1);
}

static void CALLBACK on_signalled(void *argument, BOOLEAN timed_out)
{
    (void)timed_out;
    const event_call *call = argument;
    pier__post_packet(call->port, (ULONG_PTR)call->object, call->overlapped);
}

static void free_call(event_call *call)
{
    pier__close_if_open(call->event);
    pier__pooled_free(call);
}

DWORD pier__event_call_begin(pier__hash *calls, HANDLE port, pier__object *object,
                             OVERLAPPED *overlapped)
{
    event_call *call = pier__pooled_alloc(calls->buffers, sizeof *call);
    if (!call)
        return ERROR_NOT_ENOUGH_MEMORY;
    *call = (event_call){.port = port, .object = object, .overlapped = overlapped};
    call->event = CreateEventW(NULL, TRUE, FALSE, NULL);
    DWORD error = call->event ? pier__registered_wait_start(&call->wait, call->event,
                                                            WT_EXECUTEONLYONCE, on_signalled, call)
                              : GetLastError();
    if (error) {
        free_call(call);
        return error;
    }
    overlapped->hEvent = (HANDLE)((uintptr_t)call->event | 1);
    pier__hash_add(calls, &call->link);
    return 0;
}

void pier__event_call_end(pier__hash *calls, const OVERLAPPED *overlapped)
{
    void **link = pier__hash_find(calls, (uintptr_t)overlapped);
    if (!link)
        return;
    event_call *call = PIER__CONTAINER_OF(link, event_call, link);
    pier__hash_remove(calls, link);
    pier__registered_wait_end(&call->wait);
    free_call(call);
}
