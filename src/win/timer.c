/* A high-resolution waitable timer, connected to the completion port by a wait completion packet.
 * Both features are available from Windows 10 version 1803. Wine has no wait completion packets,
 * and does not need them. */
#include "win/timer.h"

#include "win/error.h"
#include "win/nt.h"
#include "win/version.h"

/* MinGW-w64 10 lacks this definition. */
#ifndef CREATE_WAITABLE_TIMER_HIGH_RESOLUTION
#define CREATE_WAITABLE_TIMER_HIGH_RESOLUTION 0x2
#endif

enum { NANOSECONDS_PER_TICK = 100 };

typedef NTSTATUS NTAPI create_call(HANDLE *packet, ACCESS_MASK access, OBJECT_ATTRIBUTES *name);

DWORD pier__port_timer_open(pier__port_timer *self)
{
    create_call *create = (create_call *)pier__ntdll_function("NtCreateWaitCompletionPacket");
    self->associate =
        (pier__associate_call *)pier__ntdll_function("NtAssociateWaitCompletionPacket");
    if (!create || !self->associate)
        return 0;
    self->timer = CreateWaitableTimerExW(NULL, NULL, CREATE_WAITABLE_TIMER_HIGH_RESOLUTION,
                                         SYNCHRONIZE | TIMER_MODIFY_STATE);
    HANDLE packet = NULL;
    DWORD error = self->timer ? pier__nt_error(create(&packet, GENERIC_ALL, NULL)) : GetLastError();
    self->packet = error ? NULL : packet;
    return pier__is_shortage_error(error) ? error : 0;
}

void pier__port_timer_close(pier__port_timer *self)
{
    pier__close_if_open(self->packet);
    pier__close_if_open(self->timer);
}

/* If the timer is already due sooner, it is left alone. That costs one needless wake-up, whereas
 * setting the timer again would cost a system call whenever a deadline is postponed. An earlier
 * setting is trusted for only one second, because the timer stops while the machine sleeps, and the
 * loop's clock does not. */
bool pier__port_timer_set(pier__port_timer *self, HANDLE port, pier_time now, pier_time until)
{
    if (!self->packet)
        return false;
    if (self->due && self->due <= until && now - self->set_at < PIER_SECOND)
        return true;
    /* A negative due time is relative to the current time. */
    LARGE_INTEGER due = {.QuadPart = -((until - now - 1) / NANOSECONDS_PER_TICK + 1)};
    if (!SetWaitableTimer(self->timer, &due, 0, NULL, NULL, FALSE))
        return false;
    /* The association lasts until its packet is dequeued. */
    if (!self->due && !NT_SUCCESS(self->associate(self->packet, port, self->timer,
                                                  (void *)PIER__KEY_TIMER, NULL, 0, 0, NULL)))
        return false;
    self->due = until;
    self->set_at = now;
    return true;
}
