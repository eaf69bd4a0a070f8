/* Watching by inotify, which sees one directory at a time: a tree needs a watch on each. */
#include "core/changes.h"
#include "core/inquiry.h"
#include "core/memory.h"
#include "core/path.h"
#include "core/splay.h"
#include "core/walk.h"
#include "unix/descriptor.h"
#include "unix/error.h"
#include "unix/tables.h"

#include <stdlib.h>
#include <string.h>
#include <sys/inotify.h>
#include <sys/stat.h>

enum {
    APPEARED = IN_CREATE | IN_MOVED_TO,
    VANISHED = IN_DELETE | IN_MOVED_FROM,
    ALTERED = IN_MODIFY | IN_ATTRIB,
    MASK = APPEARED | VANISHED | ALTERED | IN_MOVE_SELF | IN_ONLYDIR | IN_EXCL_UNLINK,
    READS_PER_COLLECT = 32,
};

/* Finds a post by its path, so that a directory's move visits only those beneath it. */
typedef struct index_entry {
    pier__link node;
    const char *path;
    int number;
} index_entry;

/* A watched directory. */
typedef struct post {
    int number;
    uint32_t survey;    /* the last that came by */
    char *path;         /* from the root: "", or ending in "/"; NULL once it is no longer watched */
    index_entry *entry; /* while it has a path */
} post;

/* The numbers of directories that a survey has yet to look into. */
typedef struct agenda {
    int *numbers;
    size_t count, capacity;
} agenda;

typedef enum state {
    CURRENT,
    STALE,     /* events have been lost, so any directory may have come, gone or moved */
    SURVEYING, /* the whole tree again, which goes on after a cancel */
} state;

typedef struct watch {
    pier__descriptor descriptor;
    char *root;
    uint64_t device, inode;
    int root_number;
    bool recursive;
    state state;
    uint32_t survey;
    agenda *todo;
    char *put_aside; /* the events behind one whose survey was too long, or NULL */
    size_t put_aside_size;
    post *posts; /* by number; the kernel counts up, so new ones go at the end */
    size_t count, capacity, vacant;
    pier__splay by_path;
} watch;
PIER__FITS_WIDE_ENDPOINT(watch);

static size_t position_of(const watch *self, int number)
{
    size_t low = 0;
    for (size_t high = self->count; low < high;) {
        size_t middle = low + (high - low) / 2;
        if (self->posts[middle].number < number)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

static post *find(const watch *self, int number)
{
    size_t at = position_of(self, number);
    return at < self->count && self->posts[at].number == number ? &self->posts[at] : NULL;
}

static post *find_or_add(watch *self, int number)
{
    post *found = find(self, number);
    if (found)
        return found;
    post *posts = pier__with_room(self->posts, self->count, &self->capacity, sizeof *posts);
    if (!posts)
        return NULL;
    self->posts = posts;
    size_t at = position_of(self, number);
    memmove(&posts[at + 1], &posts[at], (self->count++ - at) * sizeof *posts);
    posts[at] = (post){.number = number};
    self->vacant++;
    return &posts[at];
}

static int by_path(const void *key, const pier__link *node)
{
    const index_entry *one = key;
    const index_entry *other = (const index_entry *)node;
    int order = strcmp(one->path, other->path);
    return order ? order : pier__compare_numbers((uint64_t)one->number, (uint64_t)other->number);
}

static void vacate(watch *self, post *gone)
{
    if (!gone->path)
        return;
    self->vacant++;
    free(pier__splay_remove(&self->by_path, by_path, gone->entry));
    free(gone->path);
    gone->path = NULL;
}

static void withdraw(watch *self, post *gone)
{
    if (gone->path)
        inotify_rm_watch(self->descriptor.fd, gone->number);
    vacate(self, gone);
}

static void compact(watch *self)
{
    if (self->vacant <= self->count / 2)
        return;
    size_t kept = 0;
    for (size_t i = 0; i < self->count; i++) {
        if (self->posts[i].path)
            self->posts[kept++] = self->posts[i];
    }
    self->count = kept;
    self->vacant = 0;
}

static bool put_on_agenda(agenda *todo, int number)
{
    int *numbers = pier__with_room(todo->numbers, todo->count, &todo->capacity, sizeof *numbers);
    if (!numbers)
        return false;
    todo->numbers = numbers;
    todo->numbers[todo->count++] = number;
    return true;
}

/* Watches the directory at `path`, which this takes, and puts it on the agenda. */
static pier_status enlist(pier__caller *caller, watch *self, char *path)
{
    index_entry *entry = path ? malloc(sizeof *entry) : NULL;
    char *whole = entry ? pier__concatenate(self->root, "/", path) : NULL;
    if (!whole) {
        free(entry);
        free(path);
        return PIER_NO_MEMORY;
    }
    if (*path)
        whole[strlen(whole) - 1] = '\0'; /* with its slash, a link would be followed */
    int number = inotify_add_watch(self->descriptor.fd, whole, MASK | IN_DONT_FOLLOW);
    pier_status status = pier__checked(caller, number);
    free(whole);

    post *place = status == PIER_OK ? find_or_add(self, number) : NULL;
    if (!place || place->survey == self->survey) { /* a bind mount can lead in a circle */
        free(entry);
        free(path);
        return status == PIER_OK && !place ? PIER_NO_MEMORY : status;
    }
    vacate(self, place);
    *place = (post){number, self->survey, path, entry};
    *entry = (index_entry){.path = path, number};
    pier__splay_add(&self->by_path, by_path, entry, &entry->node);
    self->vacant--;
    return put_on_agenda(self->todo, number) ? PIER_OK : PIER_NO_MEMORY;
}

/* For a subdirectory. One that has gone, or is closed to this process, is passed over. */
static pier_status tolerate(pier_status status)
{
    if (status == PIER_NOT_FOUND || status == PIER_DENIED)
        return PIER_OK;
    return status == PIER_NO_SPACE || status == PIER_BAD_NAME ? PIER_LIMIT : status;
}

static pier_status look_into(pier__caller *caller, watch *self, const char *path)
{
    char *whole = pier__concatenate(self->root, "/", path);
    if (!whole)
        return PIER_NO_MEMORY;
    pier__directory *directory;
    pier_status status =
        pier__unix_fs.open_directory(caller, (pier__place){.path = whole}, &directory);
    free(whole);
    if (status != PIER_OK)
        return tolerate(status);

    for (pier_entry entry; status == PIER_OK;) {
        status = pier__is_one_entry_too_many(caller)
                     ? PIER__TOO_LONG
                     : pier__directory_next(caller, directory, &entry);
        if (status == PIER_OK && entry.type == PIER_TYPE_DIRECTORY)
            status = tolerate(enlist(caller, self, pier__concatenate(path, entry.name, "/")));
    }
    pier__unix_fs.close_directory(directory);
    return status == PIER_END ? PIER_OK : tolerate(status);
}

/* Takes `path`. */
static pier_status begin_survey(pier__caller *caller, watch *self, char *path)
{
    self->todo->count = 0;
    self->survey++;
    return enlist(caller, self, path);
}

/* Each directory is watched before it is listed, so none can appear unseen. */
static pier_status finish_survey(pier__caller *caller, watch *self)
{
    agenda *todo = self->todo;
    pier_status status = PIER_OK;
    while (status == PIER_OK && self->recursive && todo->count > 0) {
        int number = todo->numbers[--todo->count];
        status = look_into(caller, self, find(self, number)->path);
        if (status == PIER__TOO_LONG && !put_on_agenda(todo, number))
            status = PIER_NO_MEMORY;
        if (status == PIER_OK && todo->count > 0 && pier__is_cancelled(caller))
            status = PIER_CANCELLED;
    }
    return status;
}

/* Watches `path`, which this takes, and the tree below. */
static pier_status survey(pier__caller *caller, watch *self, char *path)
{
    pier_status status = begin_survey(caller, self, path);
    return status == PIER_OK ? finish_survey(caller, self) : status;
}

static pier_status survey_again(pier__caller *caller, watch *self, pier__changes *changes)
{
    pier_status status = self->state == STALE ? begin_survey(caller, self, strdup("")) : PIER_OK;
    status = tolerate(status == PIER_OK ? finish_survey(caller, self) : status);
    if (status != PIER_OK) {
        self->state = status == PIER_CANCELLED || status == PIER__TOO_LONG ? SURVEYING : STALE;
        return status;
    }
    self->state = CURRENT;
    pier__changes_lose(changes); /* only now, so that a look at everything misses nothing */
    for (size_t i = 0; i < self->count; i++) {
        if (self->posts[i].survey != self->survey)
            withdraw(self, &self->posts[i]);
    }
    const post *root = find(self, self->root_number);
    return root && root->path && !*root->path ? PIER_OK : PIER_END;
}

static void withdraw_tree(watch *self, const char *path)
{
    size_t length = strlen(path);
    const index_entry start = {.path = path};
    for (const index_entry *next;
         (next = (index_entry *)pier__splay_seek(&self->by_path, by_path, &start)) &&
         strncmp(next->path, path, length) == 0;)
        withdraw(self, find(self, next->number));
}

static uint32_t kind_of(uint32_t mask)
{
    if (mask & APPEARED)
        return PIER_CHANGE_CREATED;
    return mask & VANISHED ? PIER_CHANGE_REMOVED : PIER_CHANGE_MODIFIED;
}

static pier_status note(pier__caller *caller, watch *self, const struct inotify_event *event,
                        pier__changes *changes)
{
    if (event->wd == self->root_number && (event->mask & (IN_IGNORED | IN_MOVE_SELF)))
        return PIER_END;
    post *place = find(self, event->wd);
    if (place && (event->mask & IN_IGNORED))
        vacate(self, place);
    if (!place || !place->path || event->len == 0) /* a directory's parent reports it */
        return PIER_OK;

    pier__changes_add(changes, kind_of(event->mask), place->path, event->name);
    if (!self->recursive || !(event->mask & IN_ISDIR) ||
        !(event->mask & (APPEARED | IN_MOVED_FROM)))
        return PIER_OK;
    char *path = pier__concatenate(place->path, event->name, "/");
    if (path && (event->mask & IN_MOVED_FROM))
        withdraw_tree(self, path);
    /* Also after a move: it may have been an exchange, whose arrival was told of first. */
    return tolerate(survey(caller, self, path));
}

static pier_status put_aside(watch *self, const char *events, size_t size)
{
    self->put_aside = malloc(size + 1);
    if (!self->put_aside) {
        self->state = STALE;
        return PIER_NO_MEMORY;
    }
    memcpy(self->put_aside, events, size);
    self->put_aside_size = size;
    return PIER__TOO_LONG;
}

/* Once it is stale, the events that have come are of no use, and are dropped. */
static pier_status note_all(pier__caller *caller, watch *self, pier_bytes events,
                            pier__changes *changes)
{
    pier_status status = PIER_OK;
    for (size_t at = 0; self->state == CURRENT && at < events.size;) {
        const struct inotify_event *event = (const void *)((const char *)events.data + at);
        at += sizeof *event + event->len;
        status = note(caller, self, event, changes);
        if (status == PIER__TOO_LONG)
            return put_aside(self, (const char *)events.data + at, events.size - at);
        if (status != PIER_OK || (event->mask & IN_Q_OVERFLOW))
            self->state = STALE;
    }
    return status;
}

/* Finishes the survey that was too long, and then the events behind it. If the read has ended in
 * between, the program knows of a directory that was not watched yet, so events have been lost. */
static pier_status resume(pier__caller *caller, watch *self, pier__changes *changes)
{
    bool is_same_read = pier__changes_any(changes);
    pier_status status = is_same_read ? tolerate(finish_survey(caller, self)) : PIER_OK;
    char *events = self->put_aside;
    self->put_aside = NULL;
    if (status == PIER_OK && is_same_read)
        status = note_all(caller, self, (pier_bytes){events, self->put_aside_size}, changes);
    else
        self->state = STALE;
    free(events);
    return status;
}

static pier_status read_events(pier__caller *caller, watch *self, pier__changes *changes)
{
    _Alignas(struct inotify_event) char events[32 * 1024];
    pier_status status = self->put_aside ? resume(caller, self, changes) : PIER_OK;
    for (int reads = 0; status == PIER_OK && reads < READS_PER_COLLECT; reads++) {
        ssize_t size = read(self->descriptor.fd, events, sizeof events);
        if (size <= 0)
            break;
        status = note_all(caller, self, (pier_bytes){events, (size_t)size}, changes);
    }
    return status;
}

static pier_status collect(pier__caller *caller, pier__wide_endpoint *endpoint,
                           pier__changes *changes)
{
    watch *self = (watch *)endpoint;
    /* The kernel says nothing when a directory above moves, and holds its word of a removal back
     * for as long as anything inside is open. This is first, so that what led up to it can be read.
     */
    pier_status presence = pier__fs_check_presence(caller, self->root, self->device, self->inode);
    pier_status status = self->state == SURVEYING ? PIER_OK : read_events(caller, self, changes);
    if (status == PIER_OK && self->state != CURRENT)
        status = survey_again(caller, self, changes);
    compact(self);
    return presence == PIER_END || status == PIER_OK ? presence : status;
}

static void close_watch(pier__wide_endpoint *endpoint)
{
    watch *self = (watch *)endpoint;
    close(self->descriptor.fd);
    for (size_t i = 0; i < self->count; i++)
        vacate(self, &self->posts[i]);
    free(self->posts);
    if (self->todo)
        free(self->todo->numbers);
    free(self->todo);
    free(self->put_aside);
    free(self->root);
    *self = (watch){0};
}

/* The parent's events only wake the watch, to look for its root. It does without them if it must.
 */
static pier_status begin(pier__caller *caller, watch *self, const char *directory)
{
    struct stat info;
    self->todo = calloc(1, sizeof *self->todo);
    self->root = self->todo ? realpath(directory, NULL) : NULL;
    char *parent = self->root && stat(self->root, &info) == 0
                       ? pier__concatenate(self->root, "/..", "")
                       : NULL;
    if (!parent)
        return pier__failure(caller);
    self->device = info.st_dev;
    self->inode = info.st_ino;
    inotify_add_watch(self->descriptor.fd, parent, IN_DELETE | IN_MOVED_TO);
    free(parent);
    return survey(caller, self, strdup(""));
}

static pier_status open_watch(pier__caller *caller, pier__wide_endpoint *endpoint,
                              const char *directory, bool recursive)
{
    watch *self = (watch *)endpoint;
    self->descriptor.fd = inotify_init1(IN_NONBLOCK | IN_CLOEXEC);
    if (self->descriptor.fd < 0) {
        pier_status status = pier__failure(caller);
        return caller->os_error == EMFILE ? PIER_LIMIT : status; /* often the user's 128 watches */
    }
    self->recursive = recursive;
    pier_status status = begin(caller, self, directory);
    if (status == PIER_OK)
        self->root_number = self->posts[0].number;
    else
        close_watch(endpoint);
    return status == PIER_NO_SPACE ? PIER_LIMIT : status;
}

const pier__watch_calls pier__inotify_watches = {
    .open = open_watch, .collect = collect, .close = close_watch};
