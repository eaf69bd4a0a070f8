/* The poll back end, for any POSIX system. Each wait asks about every descriptor that has a parked
 * request, so its cost grows with their number.
 *
 * poll() refuses a list that is longer than RLIMIT_NOFILE, or on macOS than 10,240, and any list
 * when the kernel is short of memory. The list is then asked about in parts, with naps between. */
#include "backend/embed_thread.h"
#include "unix/error.h"
#include "unix/kernel.h"
#include "unix/readiness_wait.h"
#include "unix/self_pipe.h"
#include "unix/tables.h"

#include <poll.h>
#include <stdlib.h>

enum { FIRST_CAPACITY = 64, LONGEST_NAP_MS = 32 };

/* In place of a question's `fd`, once poll() has refused it even alone. */
enum { REFUSED = -1 };

typedef struct poll_backend {
    pier__readiness readiness;
    /* Side by side. Slot 0 is the waker's. */
    struct pollfd *questions;
    pier__descriptor **descriptors;
    uint32_t count, capacity;
    pier__bell waker;
    int refusal; /* the errno of the questions that are REFUSED */

    /* Once exposed. While it is posted, the sentry has the questions. */
    pier__sentry sentry;
    pier__bell waitable;
    pier_time watch_until;
} poll_backend;

static void take_over(poll_backend *self)
{
    if (self->sentry.posted)
        pier__sentry_relieve(&self->sentry, &self->readiness.base);
}

static bool grow(poll_backend *self)
{
    uint32_t capacity = self->capacity ? 2 * self->capacity : FIRST_CAPACITY;
    errno = ENOMEM;
    if (capacity > UINT32_C(1) << PIER__SLOT_BITS)
        return false;
    struct pollfd *questions = realloc(self->questions, capacity * sizeof *questions);
    if (!questions)
        return false;
    self->questions = questions;
    pier__descriptor **descriptors =
        realloc(self->descriptors, capacity * sizeof(pier__descriptor *));
    if (!descriptors)
        return false;
    self->descriptors = descriptors;
    self->capacity = capacity;
    return true;
}

static void place(poll_backend *self, pier__descriptor *descriptor, uint32_t slot)
{
    self->descriptors[slot] = descriptor;
    descriptor->slot = slot & ((1U << PIER__SLOT_BITS) - 1);
}

static bool watch(pier__readiness *readiness, pier__descriptor *descriptor)
{
    poll_backend *self = (poll_backend *)readiness;
    take_over(self);
    if (self->count == self->capacity && !grow(self))
        return false;
    place(self, descriptor, self->count++);
    return true;
}

static void forget(pier__readiness *readiness, pier__descriptor *descriptor)
{
    poll_backend *self = (poll_backend *)readiness;
    take_over(self);
    place(self, self->descriptors[--self->count], descriptor->slot);
}

/* poll() reports a hang-up whatever it is asked, so idle descriptors have to go. */
static void prepare_questions(poll_backend *self)
{
    self->questions[0] = (struct pollfd){.fd = self->waker.ear, .events = POLLIN};
    for (uint32_t slot = 1; slot < self->count;) {
        pier__descriptor *descriptor = self->descriptors[slot];
        short events = pier__readiness_wanted(descriptor);
        if (events) {
            self->questions[slot++] = (struct pollfd){.fd = descriptor->fd, .events = events};
        } else {
            forget(&self->readiness, descriptor);
            descriptor->registered = false;
        }
    }
}

/* Halves the parts until poll() takes them. Returns whether there is anything to report. */
static bool ask_in_parts(poll_backend *self)
{
    bool has_news = false;
    for (uint32_t first = 0, size = self->count; first < self->count;) {
        size = size < self->count - first ? size : self->count - first;
        int count = poll(self->questions + first, size, 0);
        if (count >= 0) {
            has_news |= count > 0;
            first += size;
        } else if (errno != EINTR && size > 1) {
            size = (size + 1) / 2;
        } else if (errno != EINTR) {
            self->refusal = pier__poll_error();
            has_news |= first > 0; /* no request waits for the waker */
            self->questions[first++] = (struct pollfd){.fd = REFUSED};
        }
    }
    return has_news;
}

/* A wake ends it early. Returns false if it could not, so the loop must look for itself. */
static bool nap(poll_backend *self, int milliseconds)
{
    if (self->questions[0].fd != REFUSED && poll(self->questions, 1, milliseconds) >= 0)
        return true;
    pier__readiness_nap();
    return false;
}

/* Returns whether there is anything to report. */
static bool ask(poll_backend *self, pier_time until)
{
    for (int nap_ms = 1;; nap_ms = nap_ms < LONGEST_NAP_MS ? 2 * nap_ms : nap_ms) {
        int timeout = pier__milliseconds_until(&self->readiness.base, until);
        int count = poll(self->questions, self->count, timeout);
        if (count >= 0 || errno == EINTR)
            return count > 0;
        if (ask_in_parts(self))
            return true;
        if (timeout == 0 || !nap(self, nap_ms < timeout ? nap_ms : timeout))
            return false;
    }
}

static void return_to_duty(poll_backend *self)
{
    take_over(self);
    if (self->sentry.started)
        pier__bell_silence(&self->waitable);
    prepare_questions(self);
}

static void report(poll_backend *self, pier__descriptor *descriptor, const struct pollfd *answer)
{
    if (answer->fd == REFUSED && descriptor->is_polled)
        pier__polled_fail(&self->readiness, descriptor, self->refusal);
    else if (answer->fd == REFUSED)
        pier__readiness_fail_all(&self->readiness, &descriptor->parked, self->refusal);
    else if (descriptor->is_polled)
        pier__polled_report(&self->readiness, descriptor, answer->revents);
    else
        pier__readiness_report(&self->readiness, descriptor, answer->revents);
}

static void wait_for_events(pier__backend *backend, pier_time until)
{
    poll_backend *self = (poll_backend *)backend;
    return_to_duty(self);
    if (!ask(self, pier__readiness_is_idle(&self->readiness) ? until : 0))
        return;
    if (self->questions[0].revents)
        pier__bell_silence(&self->waker);
    /* From the last, because a report may give a slot up, and the last then moves into it. */
    for (uint32_t slot = self->count - 1; slot > 0; slot--) {
        if (self->questions[slot].revents || self->questions[slot].fd == REFUSED)
            report(self, self->descriptors[slot], &self->questions[slot]);
    }
}

static void wake(pier__backend *backend)
{
    pier__bell_ring(&((poll_backend *)backend)->waker);
}

/* It takes no event away: the next wait finds them all again. */
static void keep_watch(pier__sentry *sentry)
{
    poll_backend *self = PIER__OWNER(sentry, poll_backend, sentry);
    ask(self, self->watch_until);
    pier__bell_ring(&self->waitable);
}

static pier_status expose(pier__backend *backend, pier_native *waitable)
{
    poll_backend *self = (poll_backend *)backend;
    if (!self->sentry.started) {
        if (!pier__bell_open(&self->waitable))
            return pier__status_of(errno);
        self->sentry.keep_watch = keep_watch;
        pier_status status = pier__sentry_start(&self->sentry);
        if (status != PIER_OK) {
            pier__bell_close(&self->waitable);
            return status;
        }
    }
    *waitable = self->waitable.ear;
    return PIER_OK;
}

static void park(pier__backend *backend, pier_time until)
{
    poll_backend *self = (poll_backend *)backend;
    return_to_duty(self);
    self->watch_until = until;
    if (until > 0 && pier__readiness_is_idle(&self->readiness))
        pier__sentry_post(&self->sentry);
    else
        pier__bell_ring(&self->waitable);
}

static void close_pipes(const poll_backend *self)
{
    if (self->sentry.started)
        pier__bell_close(&self->waitable);
    pier__bell_close(&self->waker);
}

static void after_fork(pier__backend *backend)
{
    close_pipes((poll_backend *)backend);
    backend->type = &pier__inherited_type;
}

static void destroy(pier__backend *backend)
{
    poll_backend *self = (poll_backend *)backend;
    take_over(self);
    pier__sentry_dismiss(&self->sentry);
    close_pipes(self);
    pier__polled_destroy(&self->readiness);
    free(self->descriptors);
    free(self->questions);
}

static pier_status create(pier__backend *backend)
{
    poll_backend *self = (poll_backend *)backend;
    backend->prefers_send_file = pier__kernel.sends_files;
    backend->shares_listeners = pier__kernel.shares_listeners;
    self->readiness.watch = watch;
    self->readiness.forget = forget;
    pier__polled_init(&self->readiness);
    self->count = 1;
    if (!pier__bell_open(&self->waker))
        return pier__status_of(errno);
    if (grow(self))
        return PIER_OK;
    destroy(backend);
    return PIER_NO_MEMORY;
}

const pier__backend_type pier__poll_type = {
    .name = "poll",
    .size = sizeof(poll_backend),
    .system = &pier__unix_system,
    .create = create,
    .destroy = destroy,
    .after_fork = after_fork,
    .now = pier__readiness_now,
    .control = pier__readiness_control,
    .submit = pier__readiness_submit,
    .cancel = pier__readiness_cancel,
    .wait = wait_for_events,
    .reap = pier__readiness_reap,
    .reap_early = pier__readiness_reap_early,
    .expose = expose,
    .park = park,
    .wake = wake,
    .perform = pier__readiness_perform,
};
