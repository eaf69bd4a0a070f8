/* Creating temporary files and directories with random names. */
#include "fs/temp.h"

#include "base/path.h"
#include "fs/blocking_io.h"
#include "fs/file.h"
#include "fs/fs.h"

#include <stdlib.h>
#include <string.h>

enum { PRIVATE_FILE = 0600, PRIVATE_DIRECTORY = 0700 };

pier_status pier__fs_random_path(pier__caller *caller, const char *directory, const char *prefix,
                                 size_t characters, char **path)
{
    char random[PIER__RANDOM_CHARACTERS + 1] = "";
    pier_status status = pier__system_of(caller)->random(caller, random, characters);
    if (status != PIER_OK)
        return status;
    for (size_t i = 0; i < characters; i++)
        random[i] = "0123456789abcdefghijklmnopqrstuv"[random[i] & 31];
    char *name = pier__concatenate(prefix, random, "");
    *path = name ? pier__path_join(&pier__fs(caller)->syntax, directory, name) : NULL;
    free(name);
    return *path ? PIER_OK : PIER_NO_MEMORY;
}

pier_status pier__fs_create_temp(pier__caller *caller, const char *path, uint32_t mode,
                                 pier__endpoint *file)
{
    pier__open_args open = {path, .flags = PIER_FILE_READ | PIER_FILE_WRITE | PIER_FILE_EXCLUSIVE,
                            .mode = mode};
    pier_status status = pier__io_call(caller, file, PIER__FILE_OPEN, &open);
    /* An open can run out of memory or file descriptors after it has created the file. Nobody else
     * knows this name, so removing the file is safe. */
    if (pier__is_shortage(status))
        pier__fs_remove_temp(caller, path);
    return status;
}

static pier_status make_temporary(pier__caller *caller, pier__fs_call *call)
{
    if (!*call->base.path)
        return PIER_NOT_FOUND;
    pier_status status = pier__fs_random_path(caller, call->base.path, call->base.other,
                                              PIER__RANDOM_CHARACTERS, &call->text);
    if (status != PIER_OK)
        return status;
    pier_file *file = call->base.handle;
    return file ? pier__fs_create_temp(caller, call->text, PRIVATE_FILE, &file->endpoint)
                : pier__fs(caller)->mkdir(caller, (pier__path_at){call->text}, PRIVATE_DIRECTORY);
}

static pier_op start_temporary(pier_loop *loop, bool is_file, const char *directory,
                               const char *prefix, pier_cb *cb, void *user)
{
    if (!loop || !cb || (prefix && strpbrk(prefix, "/\\")))
        return PIER_INVALID;
    /* The default directory is found here and not on the pool, because that reads the environment,
     * which the application may change after this call. */
    pier__caller caller = {loop->backend};
    char *root = NULL;
    pier_op id = directory ? PIER_OK : loop->system->fs->temp_root(&caller, &root);
    pier__fs_call call = {.name = is_file ? "fs_temp_file" : "fs_temp_dir",
                          .function = make_temporary};
    if (id == PIER_OK && is_file) {
        call.base.handle = pier__file_new(loop, PIER_FILE_READ | PIER_FILE_WRITE);
        id = call.base.handle ? PIER_OK : PIER_NO_MEMORY;
    }
    if (id == PIER_OK)
        id = pier__fs_start(loop, &call, directory ? directory : root, prefix ? prefix : "", cb,
                            user);
    free(root);
    return id;
}

pier_op pier_fs_temp_file(pier_loop *loop, const char *directory, const char *prefix, pier_cb *cb,
                          void *user)
{
    return start_temporary(loop, true, directory, prefix, cb, user);
}

pier_op pier_fs_temp_dir(pier_loop *loop, const char *directory, const char *prefix, pier_cb *cb,
                         void *user)
{
    return start_temporary(loop, false, directory, prefix, cb, user);
}
