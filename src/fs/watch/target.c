/* Finding what a watched path leads to, and what has changed there. */
#include "fs/watch/target.h"

#include "backend/stat_helpers.h"
#include "base/path.h"

#include <stdlib.h>
#include <string.h>

enum { ROUTE_EVENTS = PIER__WATCH_RECHECK | PIER__WATCH_MOVED | PIER__WATCH_LOST };

static bool is_same_file(const pier__stat_signature *one, const pier__stat_signature *other)
{
    return one->device == other->device && one->inode == other->inode;
}

static bool path_states_differ(const pier__path_state *one, const pier__path_state *other)
{
    return one->presence != other->presence ||
           pier__stat_signatures_differ(&one->signature, &other->signature);
}

static pier_status check_listable(pier__caller *caller, const char *path)
{
    pier__directory *opened;
    pier_status status =
        pier__fs(caller)->open_directory(caller, (pier__path_at){path, true}, &opened);
    if (status == PIER_OK)
        pier__fs(caller)->close_directory(opened);
    return status;
}

/* Stats the watched path. Returns PIER_NOT_FOUND if the watched file is missing from its directory,
 * and PIER_END if the directory is missing. */
static pier_status stat_target(pier__caller *caller, const pier__watch_target *self,
                               pier_stat *stat)
{
    pier_status status = pier__fs(caller)->stat(caller, (pier__path_at){self->path, true}, stat);
    bool is_absent = pier__is_absence(status) || status == PIER_BAD_NAME;
    if (self->name && is_absent) {
        status = pier__route_resolve(caller, &(pier__route){0}, self->path);
        return status == PIER_OK ? PIER_NOT_FOUND : status;
    }
    if (self->name || (status != PIER_OK && !is_absent))
        return status;
    if (is_absent || stat->type != PIER_TYPE_DIRECTORY)
        return PIER_END;
    status = check_listable(caller, self->path);
    return pier__is_absence(status) ? PIER_END : status;
}

static pier_status remember_directory(pier__caller *caller, pier__watch_target *self)
{
    char *real;
    pier_status status = pier__fs(caller)->real_path(caller, self->path, &real);
    if (status != PIER_OK)
        return status;
    if (self->name)
        real[pier__path_name_start(&pier__fs(caller)->syntax, real, strlen(real))] = '\0';
    free(self->directory);
    self->directory = real;
    return PIER_OK;
}

/* Finds what the path leads to at present. This fails only if memory or file descriptors are short.
 *
 * If the path leads to no directory but the previous directory still exists, a symbolic link is
 * being switched. That may take any amount of time, so the result is PIER__MISSING, which does not
 * end the watch. */
static pier_status read_path_state(pier__caller *caller, pier__watch_target *self,
                                   pier__path_state *now)
{
    pier_stat stat;
    pier_status status = stat_target(caller, self, &stat);
    if (status == PIER_END && self->directory &&
        pier__fs_type_of(caller, (pier__path_at){self->directory}) == PIER_TYPE_DIRECTORY)
        status = PIER_NOT_FOUND;
    if (status == PIER_OK)
        *now = (pier__path_state){PIER__PRESENT, pier__stat_signature_of(&stat)};
    else if (status == PIER_NOT_FOUND || status == PIER_END)
        *now = (pier__path_state){status == PIER_END ? PIER__NO_DIRECTORY : PIER__MISSING};
    else
        *now = (pier__path_state){PIER__INACCESSIBLE};
    bool may_have_moved = !self->directory ||
                          !is_same_file(&now->signature, &self->last.signature) ||
                          (self->events & ROUTE_EVENTS) || (self->scans && !self->name);
    if (status == PIER_OK && may_have_moved)
        status = remember_directory(caller, self);
    return pier__is_shortage(status) ? status : PIER_OK;
}

/* The new route is built before the old route is freed, so that the marks that they share are kept.
 * If the process has lost permission to resolve the path, the old route stays, because its marks
 * still work. */
static pier_status rebuild_route(pier__caller *caller, pier__watch_target *self)
{
    pier__route route = {&self->mailbox, .ends_in_file = self->name != NULL};
    pier_status status = pier__route_resolve(caller, &route, self->path);
    bool has_failed =
        pier__is_shortage(status) || status == PIER_LIMIT || status == PIER_UNSUPPORTED;
    if (has_failed || status == PIER_DENIED) {
        pier__route_free(&route);
        self->route.has_gap = true;
    } else {
        pier__route_free(&self->route);
        self->route = route;
    }
    return has_failed ? status : PIER_OK;
}

/* Finds the state of the path, and keeps the route up to date. If the path has changed without a
 * notification, this adds PIER__WATCH_RECHECK to `events`. */
static pier_status follow_path(pier__caller *caller, pier__watch_target *self,
                               pier__path_state *now)
{
    if (!(self->events & ROUTE_EVENTS)) {
        *now = self->last;
        bool must_stat = self->name || pier__watch_target_is_periodic(self);
        pier_status status = must_stat ? read_path_state(caller, self, now) : PIER_OK;
        if (status != PIER_OK || (now->presence == self->last.presence &&
                                  is_same_file(&now->signature, &self->last.signature)))
            return status;
        self->events |= PIER__WATCH_RECHECK;
    }
    pier_status status = rebuild_route(caller, self);
    if (status == PIER_OK)
        status = read_path_state(caller, self, now);
    if (status != PIER_OK)
        return status;
    /* Some symbolic links, such as those in /proc, do not lead where their text says. */
    const pier__stat_signature end = pier__stat_signature_of(&self->route.end);
    self->route.has_gap |= end.type && !is_same_file(&end, &now->signature);
    return PIER_OK;
}

static void report_file(pier__watch_target *self, const pier__path_state *now)
{
    bool was_inaccessible = self->last.presence == PIER__INACCESSIBLE;
    bool is_inaccessible = now->presence == PIER__INACCESSIBLE;
    bool was_there = was_inaccessible || self->last.presence == PIER__PRESENT;
    bool is_there = is_inaccessible || now->presence == PIER__PRESENT;
    uint32_t kind = was_there ? PIER_CHANGE_MODIFIED : PIER_CHANGE_CREATED;
    if ((self->events & PIER__WATCH_LOST) || was_inaccessible != is_inaccessible)
        pier__changes_mark_lost(&self->changes);
    else if ((self->events & PIER__WATCH_WRITTEN) ||
             pier__stat_signatures_differ(&self->last.signature, &now->signature))
        pier__changes_add(&self->changes, is_there ? kind : PIER_CHANGE_REMOVED, "", self->name);
}

/* Reports PIER_CHANGE_LOST if the application's view of the whole directory is out of date. Returns
 * whether it did. */
static bool report_directory(pier__watch_target *self, const pier__path_state *now)
{
    bool is_replaced = path_states_differ(now, &self->last) || (self->events & PIER__WATCH_MOVED);
    bool is_lost =
        (self->events & PIER__WATCH_LOST) || (is_replaced && now->presence != PIER__NO_DIRECTORY);
    if (is_lost)
        pier__changes_mark_lost(&self->changes);
    return is_lost;
}

static pier_status plan_traversal(pier__caller *caller, pier__watch_target *self,
                                  const pier__path_state *now, const pier__changes *entries)
{
    bool is_present = now->presence == PIER__PRESENT;
    if (report_directory(self, now) && is_present)
        return pier__watch_tree_restart(&self->tree);
    if ((self->events & PIER__WATCH_RECHECK) && is_present)
        pier__watch_tree_recheck(&self->tree);
    if (now->presence == PIER__MISSING) {
        pier__watch_tree_free(&self->tree);
        return PIER_OK;
    }
    return pier__watch_tree_apply(caller, &self->tree, entries, now->presence == PIER__NO_DIRECTORY,
                                  &self->changes);
}

static pier_status take_events(pier__caller *caller, pier__watch_target *self)
{
    pier__changes entries;
    pier__path_state now;
    self->events |= pier__mailbox_take(&self->mailbox, &entries) & ~(uint32_t)PIER__WATCH_ENTRIES;
    pier_status status = follow_path(caller, self, &now);
    if (status == PIER_OK && self->name)
        report_file(self, &now);
    else if (status == PIER_OK)
        status = plan_traversal(caller, self, &now, &entries);
    pier__changes_free(&entries);
    if (status == PIER_OK) {
        self->last = now;
        self->events = 0;
    }
    return status;
}

/* An interrupted traversal is finished before more events are taken from the mailbox. Otherwise a
 * steady stream of events could keep the traversal's changes from being delivered. */
static pier_status update_by_notification(pier__caller *caller, pier__watch_target *self)
{
    bool resumes = pier__watch_tree_has_work(&self->tree);
    pier_status status = resumes ? PIER_OK : take_events(caller, self);
    if (status == PIER_OK)
        status = pier__watch_tree_traverse(caller, &self->tree, &self->changes);
    if (status != PIER_OK && status != PIER_CANCELLED && status != PIER__TOO_LONG) {
        pier__watch_tree_free(&self->tree);
        self->events |= PIER__WATCH_LOST;
    }
    return status;
}

static pier_status scan_directory(pier__caller *caller, pier__watch_target *self,
                                  const pier__path_state *now)
{
    bool is_lost = report_directory(self, now);
    if (now->presence == PIER__NO_DIRECTORY)
        pier__snapshot_remove_all(&self->snapshot, &self->changes);
    if (now->presence != PIER__PRESENT)
        return PIER_OK;
    return pier__scan(caller, &self->snapshot, self->path, self->recursive,
                      is_lost ? NULL : &self->changes);
}

static pier_status update_by_scan(pier__caller *caller, pier__watch_target *self)
{
    pier__path_state now;
    pier_status status = read_path_state(caller, self, &now);
    if (status == PIER_OK && self->name)
        report_file(self, &now);
    else if (status == PIER_OK)
        status = scan_directory(caller, self, &now);
    if (status == PIER_OK) {
        self->last = now;
        self->events = 0;
    }
    return status;
}

static pier_status update(pier__caller *caller, pier__watch_target *self)
{
    if (self->scans)
        return update_by_scan(caller, self);
    pier_status status = update_by_notification(caller, self);
    if ((status != PIER_LIMIT && status != PIER_UNSUPPORTED) || !self->may_scan)
        return status;
    pier__watch_target_stop(self);
    self->scans = true;
    return update_by_scan(caller, self);
}

/* The directory may be removed or become inaccessible just after its stat. The status is then
 * PIER__AGAIN, and the next update detects the change. */
pier_status pier__watch_target_update(pier__caller *caller, pier__watch_target *self)
{
    pier_status status = update(caller, self);
    return pier__is_absence(status) || status == PIER_DENIED ? PIER__AGAIN : status;
}

/* Returns the length of the prefix of `path` that depends on the current directory or drive. That
 * prefix is a root of up to two characters, followed by any "." and ".." components. */
static size_t relative_length(const pier__fs_calls *fs, const char *path)
{
    size_t length = fs->syntax.root_length(path);
    for (size_t name; (name = strcspn(path + length, fs->syntax.separators)) > 0 &&
                      strncmp(path + length, "..", name) == 0;)
        length += name + strspn(path + length + name, fs->syntax.separators);
    return length;
}

static pier_status make_absolute(pier__caller *caller, const char *path, char **absolute)
{
    const pier__fs_calls *fs = pier__fs(caller);
    char *text = pier__concatenate(path, "", "");
    if (!text || fs->syntax.root_length(path) > 2) {
        *absolute = text;
        return text ? PIER_OK : PIER_NO_MEMORY;
    }
    size_t length = relative_length(fs, path);
    text[length] = '\0';
    char *start;
    pier_status status = fs->real_path(caller, length ? text : ".", &start);
    free(text);
    if (status != PIER_OK)
        return status;
    *absolute = pier__path_join(&fs->syntax, start, path + length);
    free(start);
    return *absolute ? PIER_OK : PIER_NO_MEMORY;
}

static pier_status find_name(pier__caller *caller, pier__watch_target *self)
{
    const pier__fs_calls *fs = pier__fs(caller);
    char *real;
    pier_status status = fs->real_path(caller, self->path, &real);
    if (status != PIER_OK)
        return status;
    self->name =
        pier__concatenate(real + pier__path_name_start(&fs->syntax, real, strlen(real)), "", "");
    free(real);
    return self->name ? PIER_OK : PIER_NO_MEMORY;
}

/* Makes the path absolute, and finds whether it names a file or a directory. A path can be
 * accessible from the current directory but not from the root, and the watch needs both. */
static pier_status locate(pier__caller *caller, pier__watch_target *self, const char *path)
{
    pier_stat stat;
    pier_status status = pier__fs(caller)->stat(caller, (pier__path_at){path, true}, &stat);
    if (status == PIER_OK)
        status = make_absolute(caller, path, &self->path);
    if (status == PIER_OK)
        status = stat.type == PIER_TYPE_DIRECTORY ? check_listable(caller, self->path)
                                                  : find_name(caller, self);
    self->tree = (pier__watch_tree){&self->mailbox, self->path, self->recursive};
    self->events = PIER__WATCH_LOST;
    return status;
}

/* The first update runs as if notifications had been lost. Its changes are discarded. */
pier_status pier__watch_target_open(pier__caller *caller, pier__watch_target *self,
                                    const char *path)
{
    pier_status status = self->path ? PIER_OK : locate(caller, self, path);
    if (status == PIER_OK)
        status = update(caller, self);
    pier__changes_free(&self->changes);
    return status;
}

void pier__watch_target_stop(pier__watch_target *self)
{
    pier__route_free(&self->route);
    pier__watch_tree_free(&self->tree);
    pier__snapshot_free(&self->snapshot);
    /* No lock is needed, because no subscription remains. */
    pier__changes_free(&self->mailbox.entries);
}

void pier__watch_target_free(pier__watch_target *self)
{
    pier__watch_target_stop(self);
    pier__changes_free(&self->changes);
    free(self->path);
    free(self->name);
    free(self->directory);
    self->path = self->name = self->directory = NULL;
}
