/* The notifier: the OS's queue of events, which the watches of a loop share. The loop reads the
 * queue whether or not a watch is being read, and sorts each event into the mailboxes of those
 * that subscribe to it. */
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
    PIER__WATCH_MOVED = 1 << 2,   /* a name on the watched path has come or gone */
    PIER__WATCH_LOST = 1 << 3,    /* events were lost */
    PIER__WATCH_ENTRIES = 1 << 4, /* there is something in `entries` */
};

/* The `kind` of an item of `entries` is a pier__notice_kind, with this bit for a directory. */
enum { PIER__ENTRY_IS_DIRECTORY = 1 << 8 };

/* What has come for one watch. Its size is bounded. */
typedef struct pier__mailbox {
    pier__notifier *notifier; /* NULL unless it has joined one */
    pier__link link;
    void (*wake)(struct pier__mailbox *mailbox); /* on the loop's thread, when there is news */
    atomic_uint events;
    pier__changes entries; /* under the notifier's lock */
} pier__mailbox;

typedef enum pier__interest {
    PIER__FOR_ROUTE,   /* a directory or a link on the watched path */
    PIER__FOR_FILE,    /* the watched file */
    PIER__FOR_ENTRIES, /* all that is in a directory */
} pier__interest;

/* One mailbox's use of one mark. */
typedef struct pier__subscription {
    pier__link node;
    pier__mailbox *mailbox;
    pier__interest interest;
    /* The one entry of the marked directory that is of interest, or "" for the marked file itself.
     * With PIER__FOR_ENTRIES, what to put before each entry's name. */
    const char *name;
    uint64_t mark; /* 0 while it is not subscribed */
} pier__subscription;

/* These three run on the loop's thread. The loop has a notifier while a mailbox has joined it. */
pier_status pier__notifier_join(pier__caller *caller, pier__mailbox *mailbox);
/* The mailbox has no subscription left. */
void pier__notifier_leave(pier__mailbox *mailbox);
/* Sorts the events that wait, so that later subscriptions do not get them. */
void pier__notifier_drain(pier__notifier *notifier);

/* Marks `path` and subscribes to it, in place of any earlier mark. After a failure it may have an
 * outdated mark. It blocks. Events may be missed until it returns, so the caller looks at the file
 * afterwards. */
pier_status pier__subscribe(pier__caller *caller, pier__subscription *subscription,
                            const char *path, pier__mark_scope scope);

/* Blocks. It does nothing if there is no mark. */
void pier__unsubscribe(pier__subscription *subscription);

/* Empties the mailbox, and returns its news. Any thread. */
uint32_t pier__mailbox_take(pier__mailbox *mailbox, pier__changes *entries);

#endif
