/* Resolving a watched path one component at a time, and subscribing to each component. */
#include "fs/watch/route.h"

#include "backend/stat_helpers.h"
#include "base/path.h"

#include <stdlib.h>
#include <string.h>

/* Linux follows up to 40 symbolic links in one path, and Windows up to 63. */
enum { MAX_LINKS = 63 };

typedef struct step {
    pier__link link;
    pier__subscription subscription;
    char name[];
} step;

void pier__route_free(pier__route *route)
{
    for (pier__link *link; (link = pier__list_pop(&route->steps));) {
        step *each = PIER__CONTAINER_OF(link, step, link);
        pier__unsubscribe(&each->subscription);
        free(each);
    }
}

static pier_status add_step(pier__caller *caller, pier__route *route, pier__interest interest,
                            const char *path, const char *name, pier__mark_scope scope)
{
    size_t size = strlen(name) + 1;
    step *added = malloc(sizeof *added + size);
    if (!added)
        return PIER_NO_MEMORY;
    memcpy(added->name, name, size);
    added->subscription = (pier__subscription){.mailbox = route->mailbox, interest, added->name};
    pier_status status = pier__subscribe(caller, &added->subscription, path, scope);
    if (status == PIER_OK) {
        pier__list_push(&route->steps, &added->link);
    } else {
        pier__unsubscribe(&added->subscription);
        free(added);
    }
    return status;
}

static pier_status add_step_in_parent(pier__caller *caller, pier__route *route,
                                      pier__interest interest, const char *path,
                                      pier__mark_scope scope)
{
    const pier__watch_calls *calls = pier__system_of(caller)->watches;
    const char *name = path + pier__path_name_start(&pier__fs(caller)->syntax, path, strlen(path));
    char *parent = pier__path_parent(&pier__fs(caller)->syntax, path);
    char *long_name = NULL;
    pier_status status = parent ? PIER_OK : PIER_NO_MEMORY;
    if (status == PIER_OK && calls->long_name)
        status = calls->long_name(caller, parent, name, &long_name);
    if (status == PIER_OK)
        status = add_step(caller, route, interest, parent, long_name ? long_name : name, scope);
    free(long_name);
    free(parent);
    return status;
}

/* Subscribes to one component of the path. A mark on the file itself is preferred. Such a mark
 * reports changes through any of the file's hard links, and nothing from a busy parent such as
 * /tmp. The last component also needs a mark on its parent. Only the parent reports that the name
 * is created again, or that a directory is removed while it is in use. */
static pier_status subscribe(pier__caller *caller, pier__route *route, const char *path,
                             bool is_last)
{
    bool is_file = is_last && route->ends_in_file;
    pier__interest interest = is_file ? PIER__FOR_FILE : PIER__FOR_ROUTE;
    pier_status own_status = add_step(caller, route, interest, path, "",
                                      is_file ? PIER__MARK_CONTENTS : PIER__MARK_SELF);
    if (pier__is_shortage(own_status) || (own_status == PIER_OK && !is_last))
        return own_status;
    /* A system without such marks does not report mounts either, so the path is checked at
     * intervals anyway. That check is soon enough for a plain directory in the middle of the path,
     * which Windows does not even allow to be moved. */
    if (own_status == PIER_UNSUPPORTED) {
        route->has_gap = true;
        if (!is_last && pier__fs_type_of(caller, (pier__path_at){path}) == PIER_TYPE_DIRECTORY)
            return PIER_OK;
    }
    bool misses_writes = is_file && own_status != PIER_OK;
    pier_status parent_status = add_step_in_parent(
        caller, route, interest, path, misses_writes ? PIER__MARK_ENTRIES : PIER__MARK_NAMES);
    route->has_gap |= misses_writes || parent_status != PIER_OK;
    bool cannot_notify =
        misses_writes && (parent_status == PIER_UNSUPPORTED || parent_status == PIER_LIMIT);
    return pier__is_shortage(parent_status) || cannot_notify ? parent_status : PIER_OK;
}

/* Stores the destination of a symbolic link in `*destination`. The OS may be able to follow a link
 * that cannot be read. In that case the route has a gap, and the OS resolves the link. */
static pier_status read_link(pier__caller *caller, pier__route *route, const char *path,
                             char **destination)
{
    char *text;
    pier_status status = pier__fs(caller)->read_link(caller, path, &text);
    if (status == PIER_OK) {
        status = pier__fs_link_destination(caller, path, text, destination);
        free(text);
    }
    if (status == PIER_OK || pier__is_shortage(status))
        return status;
    route->has_gap = true;
    return pier__fs(caller)->stat(caller, (pier__path_at){path, true}, &route->end);
}

/* Visits the last component of `path`. If that component is a symbolic link, this stores the link's
 * destination in `*destination`. */
static pier_status visit(pier__caller *caller, pier__route *route, const char *path, bool is_last,
                         char **destination)
{
    bool subscribes = route->mailbox && pier__path_ends_in_name(&pier__fs(caller)->syntax, path);
    pier_status status = subscribes ? subscribe(caller, route, path, is_last) : PIER_OK;
    if (status == PIER_OK)
        status = pier__fs(caller)->stat(caller, (pier__path_at){path}, &route->end);
    if (status == PIER_OK && route->end.type == PIER_TYPE_LINK)
        status = read_link(caller, route, path, destination);
    if (pier__is_absence(status))
        return is_last ? PIER_NOT_FOUND : PIER_END;
    bool can_continue = is_last || *destination || route->end.type == PIER_TYPE_DIRECTORY;
    return status == PIER_OK && !can_continue ? PIER_END : status;
}

/* Skips separators and "." components. */
static char *next_name(const pier__fs_calls *fs, char *text)
{
    for (;; text++) {
        text += strspn(text, fs->syntax.separators);
        if (*text != '.' || strcspn(text, fs->syntax.separators) != 1)
            return text;
    }
}

/* Resolves `path` as far as its first symbolic link. If there is such a link, `*next` receives the
 * path with the link replaced by its destination. Otherwise `*next` is NULL. */
static pier_status resolve_until_link(pier__caller *caller, pier__route *route, char *path,
                                      char **next)
{
    const pier__fs_calls *fs = pier__fs(caller);
    char *destination = NULL;
    char *rest = next_name(fs, path + fs->syntax.root_length(path));
    pier_status status = PIER_OK;
    route->end = (pier_stat){0};
    while (status == PIER_OK && *rest && !destination) {
        char *end = rest + strcspn(rest, fs->syntax.separators);
        rest = next_name(fs, end);
        char separator = *end;
        *end = '\0';
        status = visit(caller, route, path, !*rest, &destination);
        *end = separator;
    }
    *next = destination ? pier__path_join(&fs->syntax, destination, rest) : NULL;
    if (destination && !*next)
        status = PIER_NO_MEMORY;
    free(destination);
    return status;
}

pier_status pier__route_resolve(pier__caller *caller, pier__route *route, const char *path)
{
    char *current = pier__concatenate(path, "", "");
    pier_status status = current ? PIER_OK : PIER_NO_MEMORY;
    for (int links = 0; current; links++) {
        char *next = NULL;
        status = links > MAX_LINKS ? PIER_END : resolve_until_link(caller, route, current, &next);
        free(current);
        current = next;
    }
    route->has_gap |= status != PIER_OK;
    return status;
}
