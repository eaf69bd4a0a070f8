/* Helpers that find out what a path refers to, with stat and related calls. */
#include "backend/stat_helpers.h"

#include "base/path.h"

#include <stdlib.h>

uint32_t pier__fs_type_of(const pier__caller *caller, pier__path_at path_at)
{
    pier__caller caller_copy = *caller;
    pier_stat stat;
    return pier__fs(caller)->stat(&caller_copy, path_at, &stat) == PIER_OK ? stat.type : 0;
}

pier_status pier__fs_check_directory(const pier__caller *caller, const char *path)
{
    pier__caller caller_copy = *caller;
    pier_stat stat;
    pier_status status = pier__fs(caller)->stat(&caller_copy, (pier__path_at){path, true}, &stat);
    if (status == PIER_OK && stat.type == PIER_TYPE_DIRECTORY)
        return PIER_OK;
    return pier__is_shortage(status) ? status : PIER_NOT_DIRECTORY;
}

pier_status pier__fs_stat_quietly(pier__caller *caller, pier__path_at path_at, pier_stat *stat)
{
    pier__caller caller_copy = *caller;
    pier_status status = pier__fs(caller)->stat(&caller_copy, path_at, stat);
    if (pier__is_shortage(status))
        caller->os_error = caller_copy.os_error;
    return status;
}

pier_status pier__fs_find_type(pier__caller *caller, pier__path_at path_at, uint32_t *type)
{
    pier_stat stat;
    pier_status status = pier__fs_stat_quietly(caller, path_at, &stat);
    *type = status == PIER_OK ? stat.type : 0;
    return pier__is_shortage(status) ? status : PIER_OK;
}

bool pier__fs_is_slow_to_free(const pier__caller *caller, pier__path_at path_at)
{
    pier__caller caller_copy = *caller;
    pier_stat stat;
    return caller->is_brief && pier__fs(caller)->stat(&caller_copy, path_at, &stat) == PIER_OK &&
           stat.size > PIER__BRIEF_FREE_BYTES;
}

/* This starts from the real path of the link's directory, because Windows resolves ".." as text,
 * without regard to symbolic links. */
pier_status pier__fs_link_destination(pier__caller *caller, const char *path, const char *text,
                                      char **destination)
{
    const pier__fs_calls *fs = pier__fs(caller);
    char *parent = pier__path_parent(&fs->syntax, path);
    char *real = NULL;
    pier_status status = parent ? fs->real_path(caller, parent, &real) : PIER_NO_MEMORY;
    free(parent);
    *destination = NULL;
    if (status != PIER_OK)
        return status;
    size_t root = fs->syntax.root_length(text);
    if (root == 1) /* `text` starts at the root of the link's own drive */
        real[fs->syntax.root_length(real)] = '\0';
    *destination = root > 1 ? pier__path_join(&fs->syntax, "", text)
                            : pier__path_join(&fs->syntax, real, text + root);
    free(real);
    return *destination ? PIER_OK : PIER_NO_MEMORY;
}
