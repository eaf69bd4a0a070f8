/* Sharing the OS's queue of file notifications, such as an inotify instance, among the watches of a
 * loop. */
#include "fs/watch/notifier.h"

#include "base/splay.h"
#include "base/thread.h"
#include "loop/queued_handle.h"
#include "loop/timer.h"

#include <string.h>

/* The interval at which the queue is read while the back end has no memory to wait for the
 * queue. */
#define RETRY_INTERVAL (50 * PIER_MILLISECOND)

/* The notifier's handle is opened only just before it is closed. The loop therefore waits for the
 * close, but the application never sees the handle otherwise. */
struct pier__notifier {
    pier__queued_handle base;
    const pier__watch_calls *calls;
    pier__timer retry;
    pier__list mailboxes;
    atomic_size_t received; /* the number of notifications that have been dispatched */

    pier__mutex lock;          /* never held across a call that blocks */
    pier__splay subscriptions; /* protected by `lock` */
};

/* Subscriptions are sorted by mark, name and address, so the subscribers to one notification are
 * adjacent. */
typedef struct key {
    const pier__watch_calls *calls;
    uint64_t mark;
    const char *name; /* NULL for all entries of the directory, which sorts first */
    const pier__subscription *subscription;
} key;

static pier_loop *loop_of(const pier__notifier *self)
{
    return self->base.handle.loop;
}

static key key_of(const pier__notifier *self, const pier__subscription *subscription)
{
    const char *name = subscription->interest == PIER__FOR_ENTRIES ? NULL : subscription->name;
    return (key){self->calls, subscription->mark, name, subscription};
}

static int compare_names(const key *sought, const pier__subscription *other)
{
    bool has_name = other->interest != PIER__FOR_ENTRIES;
    if (!sought->name || !has_name)
        return (sought->name != NULL) - has_name;
    return sought->calls->compare_names ? sought->calls->compare_names(sought->name, other->name)
                                        : strcmp(sought->name, other->name);
}

static int compare(const void *wanted, const pier__link *node)
{
    const key *sought = wanted;
    const pier__subscription *other = PIER__CONST_CONTAINER_OF(node, pier__subscription, node);
    int order = pier__compare_numbers(sought->mark, other->mark);
    if (order == 0)
        order = compare_names(sought, other);
    return order ? order : pier__compare_numbers((uintptr_t)sought->subscription, (uintptr_t)other);
}

static void post(pier__mailbox *mailbox, uint32_t events)
{
    if (events & ~atomic_fetch_or(&mailbox->events, events))
        mailbox->wake(mailbox);
}

static void post_to_all(pier__notifier *self, uint32_t events)
{
    const pier__list *all = &self->mailboxes;
    for (pier__link *link = all->first; link; link = pier__list_next(all, link))
        post(PIER__CONTAINER_OF(link, pier__mailbox, link), events);
}

static uint32_t add_entry(const pier__subscription *to, const pier__fs_event *event)
{
    /* A change to a subdirectory's own metadata is usually reported by its parent, but not if the
     * subdirectory is a mount point. So the subdirectory's own notification is used too. */
    bool is_itself = !*event->name;
    if (is_itself && (event->kind != PIER__FS_EVENT_METADATA || !*to->name))
        return 0;
    uint32_t kind = event->kind;
    if (is_itself || event->is_directory)
        kind |= PIER__ENTRY_IS_DIRECTORY;
    pier__changes_add(&to->mailbox->entries, kind, to->name, event->name);
    return PIER__WATCH_ENTRIES;
}

static uint32_t events_of(const pier__subscription *to, const pier__fs_event *event)
{
    if (event->kind == PIER__FS_EVENT_MARK_LOST)
        return to->interest == PIER__FOR_ROUTE ? PIER__WATCH_RECHECK : PIER__WATCH_LOST;
    if (to->interest == PIER__FOR_ENTRIES)
        return add_entry(to, event);
    if (event->may_be_alias)
        return PIER__WATCH_RECHECK;
    uint32_t written = to->interest == PIER__FOR_FILE ? PIER__WATCH_WRITTEN : 0;
    switch (event->kind) {
    case PIER__FS_EVENT_CREATED:
        return written | PIER__WATCH_MOVED;
    case PIER__FS_EVENT_REMOVED:
        return PIER__WATCH_MOVED;
    case PIER__FS_EVENT_METADATA:
        return written | PIER__WATCH_RECHECK;
    default:
        return written;
    }
}

/* Delivers a notification to the subscribers to `name` on its mark. If `to_all` is set, this also
 * delivers to the subscribers to every later name on that mark. */
static void deliver(pier__notifier *self, const pier__fs_event *event, const char *name,
                    bool to_all)
{
    const key first = {self->calls, event->mark, name};
    pier__link *node = pier__splay_seek(&self->subscriptions, compare, &first);
    while (node) {
        const pier__subscription *to = PIER__CONTAINER_OF(node, pier__subscription, node);
        if (to->mark != event->mark || (!to_all && compare_names(&first, to) != 0))
            return;
        post(to->mailbox, events_of(to, event));
        const key last = key_of(self, to);
        node = pier__splay_after(&self->subscriptions, compare, &last);
    }
}

static void receive(void *context, const pier__fs_event *event)
{
    pier__notifier *self = context;
    if (event->kind == PIER__FS_EVENT_OVERFLOW || event->kind == PIER__FS_EVENT_MOUNTS) {
        post_to_all(self,
                    event->kind == PIER__FS_EVENT_MOUNTS ? PIER__WATCH_RECHECK : PIER__WATCH_LOST);
        return;
    }
    bool to_all = event->kind == PIER__FS_EVENT_MARK_LOST || event->may_be_alias;
    pier__mutex_lock(&self->lock);
    self->received++;
    deliver(self, event, NULL, to_all);
    if (!to_all)
        deliver(self, event, event->name, false);
    pier__mutex_unlock(&self->lock);
}

void pier__notifier_drain(pier__notifier *notifier)
{
    notifier->calls->read(&notifier->base.large, receive, notifier);
}

static void on_events(pier__request *request);

static void await_events(pier__notifier *self)
{
    pier__handle_retain(&self->base.handle);
    pier__queued_handle_wait_event(&self->base, on_events);
}

static void on_events(pier__request *request)
{
    pier__notifier *self = pier__queued_handle_of_request(request);
    if (!self->base.handle.closing) {
        pier__notifier_drain(self);
        if (request->status == PIER_OK)
            await_events(self);
        else
            pier__timer_set(loop_of(self), &self->retry,
                            pier__from_now(loop_of(self), RETRY_INTERVAL));
    }
    pier__handle_release(&self->base.handle);
}

static void on_retry(pier__timer *timer)
{
    await_events(PIER__CONTAINER_OF(timer, pier__notifier, retry));
}

static void cancel_await(pier__queued_handle *base)
{
    pier__queued_handle_cancel(&base->queue);
}

static void dispose(pier__queued_handle *base)
{
    pier__notifier *self = PIER__CONTAINER_OF(base, pier__notifier, base);
    self->calls->close(&base->large);
    pier__mutex_destroy(&self->lock);
}

static const pier__queued_handle_type notifier_type = {sizeof(pier__notifier), .dispose = dispose,
                                                       .dispose_blocks = true,
                                                       .abort = cancel_await, .name = "watch"};

static pier_status set_up(pier__caller *caller, pier__notifier *self)
{
    self->calls = pier__system_of(caller)->watches;
    self->retry = pier__timer_for(on_retry);
    if (!pier__mutex_init(&self->lock))
        return PIER_NO_MEMORY;
    pier_status status = self->calls->open(caller, &self->base.large);
    if (status != PIER_OK)
        pier__mutex_destroy(&self->lock);
    return status;
}

static pier_status open_notifier(pier__caller *caller, pier_loop *loop)
{
    pier__notifier *self;
    pier_status status = pier__queued_handle_new(loop, &notifier_type, &self);
    if (status != PIER_OK)
        return status;
    status = set_up(caller, self);
    if (status != PIER_OK) {
        pier__pooled_free(self);
        return status;
    }
    loop->notifier = self;
    await_events(self);
    return PIER_OK;
}

pier_status pier__notifier_join(pier__caller *caller, pier__mailbox *mailbox)
{
    pier_loop *loop = caller->backend->loop;
    pier_status status = loop->notifier ? PIER_OK : open_notifier(caller, loop);
    if (status != PIER_OK)
        return status;
    mailbox->notifier = loop->notifier;
    pier__list_push(&loop->notifier->mailboxes, &mailbox->link);
    loop->notified_watches++;
    return PIER_OK;
}

void pier__notifier_leave(pier__mailbox *mailbox)
{
    pier__notifier *self = mailbox->notifier;
    if (!self)
        return;
    mailbox->notifier = NULL;
    pier__list_remove(&self->mailboxes, &mailbox->link);
    loop_of(self)->notified_watches--;
    if (!pier__list_empty(&self->mailboxes))
        return;
    loop_of(self)->notifier = NULL;
    pier__timer_stop(loop_of(self), &self->retry);
    pier__handle_open(&self->base.handle);
    pier__handle_close(self, NULL, NULL);
}

/* Changes the mark of a subscription under one lock, so that no notification is lost between the
 * old mark and the new mark. */
static void replace_mark(pier__subscription *subscription, uint64_t mark)
{
    pier__notifier *self = subscription->mailbox->notifier;
    const key old = key_of(self, subscription);
    pier__mutex_lock(&self->lock);
    if (old.mark)
        pier__splay_remove(&self->subscriptions, compare, &old);
    subscription->mark = mark;
    const key new = key_of(self, subscription);
    if (mark)
        pier__splay_add(&self->subscriptions, compare, &new, &subscription->node);
    pier__mutex_unlock(&self->lock);
    if (old.mark)
        self->calls->unmark(&self->base.large, old.mark);
}

/* The loop drops a notification that arrives after the mark is made and before the subscription is
 * added. If that notification was the removal of the marked file, nothing would ever show that the
 * path no longer leads to that file. So if any notification arrived in the meantime, the path is
 * marked again, until it yields the same mark twice. */
pier_status pier__subscribe(pier__caller *caller, pier__subscription *subscription,
                            const char *path, pier__mark_scope scope)
{
    pier__notifier *self = subscription->mailbox->notifier;
    bool marks_file_itself = scope == PIER__MARK_SELF || scope == PIER__MARK_CONTENTS;
    for (;;) {
        size_t received = self->received;
        uint64_t old_mark = subscription->mark;
        uint64_t mark;
        pier_status status = self->calls->mark(caller, &self->base.large, path, scope, &mark);
        if (status != PIER_OK)
            return status;
        replace_mark(subscription, mark);
        if (!marks_file_itself || mark == old_mark || self->received == received)
            return PIER_OK;
    }
}

void pier__unsubscribe(pier__subscription *subscription)
{
    if (subscription->mark)
        replace_mark(subscription, 0);
}

uint32_t pier__mailbox_take(pier__mailbox *mailbox, pier__changes *entries)
{
    pier__mutex_lock(&mailbox->notifier->lock);
    *entries = pier__changes_take(&mailbox->entries);
    uint32_t events = atomic_exchange(&mailbox->events, 0);
    pier__mutex_unlock(&mailbox->notifier->lock);
    return entries->lost ? events | PIER__WATCH_LOST : events;
}
