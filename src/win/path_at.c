/* Opening what a name stands for. */
#include "win/path_at.h"

#include "win/error.h"
#include "win/metadata.h"
#include "win/wine.h"

static DWORD convert(pier__path *path, pier__place place)
{
    return place.directory ? pier__path_relative(path, place.path)
                           : pier__path_absolute(path, place.path);
}

static DWORD refuse_link(HANDLE handle)
{
    uint32_t type;
    DWORD attributes;
    DWORD error = pier__file_classify(handle, &type, &attributes);
    if (pier__ran_short(error))
        return error;
    return error || type == PIER_TYPE_LINK ? ERROR_CANT_ACCESS_FILE : 0;
}

static DWORD open_path(pier__place place, const pier__path *path, ACCESS_MASK access,
                       HANDLE *handle)
{
    HANDLE directory = pier__directory_handle(place.directory);
    pier__manner how = {access, FILE_OPEN, FILE_SYNCHRONOUS_IO_NONALERT};
    if (place.follow) {
        DWORD error = pier__nt_open(directory, path, how, handle);
        /* A socket, or a Store program's alias, is a reparse point that cannot be followed. */
        if (error != ERROR_CANT_ACCESS_FILE)
            return error;
    }
    how.options |= FILE_OPEN_REPARSE_POINT;
    DWORD error = pier__nt_open(directory, path, how, handle);
    if (error || !place.follow)
        return error;
    error = refuse_link(*handle);
    if (error)
        CloseHandle(*handle);
    return error;
}

DWORD pier__place_open(pier__place place, ACCESS_MASK access, HANDLE *handle)
{
    pier__path path;
    DWORD error = convert(&path, place);
    if (error)
        return error;
    place.follow |= path.names_directory;
    return open_path(place, &path, access, handle);
}

DWORD pier__node_open(pier__place place, ACCESS_MASK access, pier__node *node)
{
    pier__path path;
    DWORD error = convert(&path, place);
    if (!error)
        error = open_path(place, &path, access, &node->handle);
    if (error)
        return error;
    error = pier__file_classify(node->handle, &node->type, &node->attributes);
    if (!error && path.names_directory && node->type != PIER_TYPE_DIRECTORY)
        error = ERROR_DIRECTORY;
    /* Wine has opened the link's target, and has no way to the link itself. */
    if (!error && !place.follow)
        error = pier__wine_refuse_link(pier__directory_handle(place.directory), &path, node->handle,
                                       ERROR_NOT_SUPPORTED);
    if (error)
        CloseHandle(node->handle);
    return error;
}
