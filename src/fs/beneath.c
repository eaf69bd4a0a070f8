/* Resolving a path that must stay beneath a directory. */
#include "fs/beneath.h"

#include "backend/stat_helpers.h"
#include "backend/walk.h"
#include "base/path.h"

#include <stdlib.h>
#include <string.h>

pier_status pier__beneath_normalise(char *path)
{
    if (*path == '/')
        return PIER_DENIED;
    char *end = path;
    bool ends_in_name = false;
    for (const char *name = path; *name; name += strspn(name, "/")) {
        size_t length = strcspn(name, "/");
        if (length == 2 && name[0] == '.' && name[1] == '.')
            return PIER_DENIED;
        bool is_name = length != 1 || name[0] != '.';
        ends_in_name = is_name && !name[length];
        if (is_name) {
            if (end != path)
                *end++ = '/';
            end = (char *)memmove(end, name, length) + length;
        }
        name += length;
    }
    if (end != path && !ends_in_name)
        *end++ = '/';
    *end = '\0';
    return PIER_OK;
}

/* Returns the status of an attempt to open a directory, in which a symbolic link is refused. */
static pier_status deny_link(pier__caller *caller, pier__path_at at, pier_status status)
{
    uint32_t type = 0;
    pier_status found = status == PIER_OK ? PIER_OK : pier__fs_find_type(caller, at, &type);
    if (found != PIER_OK)
        return found;
    return type == PIER_TYPE_LINK ? PIER_DENIED : status;
}

/* Makes the current name the parent directory. */
static pier_status descend(pier__caller *caller, pier__beneath *found)
{
    const pier__fs_calls *fs = pier__fs(caller);
    pier__directory *entered;
    pier_status status =
        deny_link(caller, found->at, fs->enter_directory(caller, found->at, &entered));
    if (status != PIER_OK)
        return status == PIER_NOT_DIRECTORY ? PIER_NOT_FOUND : status;
    if (found->opened)
        fs->close_directory(found->opened);
    found->at.directory = found->opened = entered;
    return PIER_OK;
}

/* The OS never sees a trailing separator, because it would then follow a symbolic link. */
static pier_status check_is_directory(pier__caller *caller, pier__path_at at)
{
    uint32_t type;
    pier_status status = pier__fs_find_type(caller, at, &type);
    if (!type || type == PIER_TYPE_DIRECTORY)
        return status;
    return type == PIER_TYPE_LINK ? PIER_DENIED : PIER_NOT_FOUND;
}

pier_status pier__beneath_resolve(pier__caller *caller, pier__directory *root, const char *path,
                                  pier__beneath *found)
{
    *found = (pier__beneath){pier__path_at_itself(root), .text = pier__concatenate(path, "", "")};
    pier_status status = found->text ? pier__beneath_normalise(found->text) : PIER_NO_MEMORY;
    for (char *name = found->text; status == PIER_OK && *name;) {
        found->at = (pier__path_at){name, false, found->at.directory};
        name += strcspn(name, "/");
        found->names_directory = *name == '/';
        if (found->names_directory) {
            *name++ = '\0';
            status = *name ? descend(caller, found) : check_is_directory(caller, found->at);
        }
    }
    return status;
}

void pier__beneath_end(const pier__caller *caller, pier__beneath *found)
{
    if (found->opened)
        pier__fs(caller)->close_directory(found->opened);
    free(found->text);
}

pier_status pier__beneath_open_directory(pier__caller *caller, pier__directory *root,
                                         const char *path, pier__directory **opened)
{
    pier__beneath found;
    pier_status status = pier__beneath_resolve(caller, root, path, &found);
    if (status == PIER_OK)
        status = deny_link(caller, found.at, pier__directory_open(caller, found.at, opened));
    pier__beneath_end(caller, &found);
    return status;
}
