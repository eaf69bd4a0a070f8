/* Opens a `pier__path_at`, with or without following a symbolic link at its end. */
#include "win/path_at.h"

#include "win/error.h"
#include "win/metadata.h"
#include "win/wine.h"

/* The kernel does not know ".". An empty name opens the directory itself. */
DWORD pier__path_at_convert(pier__path *path, pier__path_at path_at)
{
    if (!path_at.directory)
        return pier__path_absolute(path, path_at.path);
    return pier__path_relative(path, pier__path_at_is_itself(path_at) ? "" : path_at.path);
}

static DWORD refuse_link(HANDLE handle)
{
    uint32_t type;
    DWORD attributes;
    DWORD error = pier__file_classify(handle, &type, &attributes);
    if (pier__is_shortage_error(error))
        return error;
    return error || type == PIER_TYPE_LINK ? ERROR_CANT_ACCESS_FILE : 0;
}

static DWORD open_path(pier__path_at path_at, const pier__path *path, ACCESS_MASK access,
                       HANDLE *handle)
{
    HANDLE directory = pier__directory_handle(path_at.directory);
    pier__open_params params = {access, FILE_OPEN, FILE_SYNCHRONOUS_IO_NONALERT};
    if (path_at.follow) {
        DWORD error = pier__nt_open(directory, path, params, handle);
        /* A Unix domain socket, or the execution alias of a Store application, is a reparse point
         * that cannot be followed. In that case, open the reparse point itself. */
        if (error != ERROR_CANT_ACCESS_FILE)
            return error;
    }
    params.options |= FILE_OPEN_REPARSE_POINT;
    DWORD error = pier__nt_open(directory, path, params, handle);
    if (error || !path_at.follow)
        return error;
    return pier__close_on_error(*handle, refuse_link(*handle));
}

DWORD pier__path_at_open(pier__path_at path_at, ACCESS_MASK access, HANDLE *handle)
{
    pier__path path;
    DWORD error = pier__path_at_convert(&path, path_at);
    if (error)
        return error;
    path_at.follow |= path.names_directory;
    return open_path(path_at, &path, access, handle);
}

DWORD pier__node_open(pier__path_at path_at, ACCESS_MASK access, pier__node *node)
{
    pier__path path;
    DWORD error = pier__path_at_convert(&path, path_at);
    if (!error)
        error = open_path(path_at, &path, access, &node->handle);
    if (error)
        return error;
    error = pier__file_classify(node->handle, &node->type, &node->attributes);
    if (!error && path.names_directory && node->type != PIER_TYPE_DIRECTORY)
        error = ERROR_DIRECTORY;
    /* Wine opens the target of a Unix symbolic link, and has no way to open the link itself. */
    if (!error && !path_at.follow)
        error = pier__wine_refuse_link(pier__directory_handle(path_at.directory), &path,
                                       node->handle, ERROR_NOT_SUPPORTED);
    return pier__close_on_error(node->handle, error);
}
