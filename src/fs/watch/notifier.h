/* The notifier: the OS's queue of file notifications, which the watches of a loop share. The loop
 * reads the queue even if no watch has a pending read, and dispatches each notification to the
 * mailboxes that subscribe to it.
 *
 * A mark is a registration of one file or directory with the OS, like an inotify watch descriptor.
 * See backend/watch_calls.h. */
#ifndef PIER_FS_WATCH_NOTIFIER_H
#define PIER_FS_WATCH_NOTIFIER_H

#include "backend/changes.h"
#include "backend/watch_calls.h"
#include "base/list.h"

typedef struct pier__notifier pier__notifier;

/* The bits of a mailbox's `events`. */
enum {
    PIER__WATCH_WRITTEN = 1 << 0, /* the watched file has changed */
    PIER__WATCH_RECHECK = 1 << 1, /* permissions or mounts have changed, or may have */
    PIER__WATCH_MOVED = 1 << 2,   /* a name on the watched path was created or removed */
    PIER__WATCH_LOST = 1 << 3,    /* notifications were lost */
    PIER__WATCH_ENTRIES = 1 << 4, /* the mailbox's `entries` is not empty */
};

/* The `kind` of an item in a mailbox's `entries` is a pier__fs_event_kind. This bit is added if the
 * entry is a directory. */
enum { PIER__ENTRY_IS_DIRECTORY = 1 << 8 };

/* The notifications that have arrived for one watch. The size of a mailbox is bounded. */
typedef struct pier__mailbox {
    pier__notifier *notifier; /* NULL unless the mailbox has joined a notifier */
    pier__link link;
    /* Called on the loop's thread when a bit of `events` becomes set. */
    void (*wake)(struct pier__mailbox *mailbox);
    atomic_uint events;
    pier__changes entries; /* protected by the notifier's lock */
} pier__mailbox;

typedef enum pier__interest {
    PIER__FOR_ROUTE,   /* a directory or a symbolic link on the watched path */
    PIER__FOR_FILE,    /* the watched file */
    PIER__FOR_ENTRIES, /* every entry of a directory */
} pier__interest;

/* A subscription of one mailbox to the notifications of one mark. */
typedef struct pier__subscription {
    pier__link node;
    pier__mailbox *mailbox;
    pier__interest interest;
    /* The name of the one entry of interest in the marked directory, or "" for the marked file
     * itself. With PIER__FOR_ENTRIES, this is instead the prefix that is added to each entry's
     * name. */
    const char *name;
    uint64_t mark; /* 0 while not subscribed */
} pier__subscription;

/* Adds a mailbox to the loop's notifier. A loop has a notifier only while at least one mailbox has
 * joined, so this may create the notifier. It runs on the loop's thread. */
pier_status pier__notifier_join(pier__caller *caller, pier__mailbox *mailbox);
/* Removes a mailbox from its notifier, if it has one. The mailbox must have no subscriptions. This
 * runs on the loop's thread. */
void pier__notifier_leave(pier__mailbox *mailbox);
/* Dispatches the notifications that are already queued, so that later subscriptions do not receive
 * them. This runs on the loop's thread. */
void pier__notifier_drain(pier__notifier *notifier);

/* Marks `path` and subscribes to the mark, which replaces any earlier mark of the subscription.
 * After a failure, the subscription may still have an outdated mark. This blocks. Notifications may
 * be missed until it returns, so the caller must examine the file afterwards. */
pier_status pier__subscribe(pier__caller *caller, pier__subscription *subscription,
                            const char *path, pier__mark_scope scope);

/* Ends a subscription, if the subscription has a mark. This blocks. */
void pier__unsubscribe(pier__subscription *subscription);

/* Moves the mailbox's entries to `*entries`, and returns and clears the mailbox's `events`. Any
 * thread may call this. */
uint32_t pier__mailbox_take(pier__mailbox *mailbox, pier__changes *entries);

#endif
