/* Opening and closing files. */
#include "fs/file.h"

#include "base/opts.h"
#include "base/path.h"
#include "loop/fork.h"
#include "loop/work_op.h"

#include <pier/native.h>

#include <string.h>

enum {
    KNOWN_FLAGS = PIER_FILE_READ | PIER_FILE_WRITE | PIER_FILE_APPEND | PIER_FILE_CREATE |
                  PIER_FILE_EXCLUSIVE | PIER_FILE_TRUNCATE | PIER_FILE_DIRECT |
                  PIER_FILE_UNCHANGING,
};

static void on_released(pier__request *request)
{
    pier_file *file = PIER__CONTAINER_OF(request, pier_file, closing.call.request);
    /* A close cannot fail. If the pool has no thread for the close, the loop's thread performs it
     * and blocks. */
    pier__backend *backend = file->handle.loop->backend;
    if (request->status != PIER_OK)
        backend->type->perform(backend, &file->closing.call);
    pier__handle_finish_close(&file->handle);
}

static void release_file(pier__handle *handle)
{
    pier_file *file = pier__file_of(handle);
    pier__work_init(&file->closing, &file->endpoint, on_released);
    file->closing.call.request.kind = PIER__FILE_CLOSE;
    pier__work_submit(handle->loop, &file->closing);
}

static void close_after_fork(pier__handle *handle)
{
    pier__endpoint_close_after_fork(handle->loop, &pier__file_of(handle)->endpoint);
}

static const pier__handle_type file_type = {NULL, release_file, pier__handle_free_pooled,
                                            close_after_fork, .name = "file"};

pier_file *pier__file_new(pier_loop *loop, uint32_t flags)
{
    pier_file *file = pier__pooled_alloc(loop->buffers, sizeof *file);
    if (file)
        *file = (pier_file){.handle = {.type = &file_type, loop}, .flags = flags};
    return file;
}

pier_status pier_file_close(pier_file *file, pier_cb *cb, void *user)
{
    return pier__handle_close(file, cb, user);
}

pier_native pier_file_native(const pier_file *file)
{
    if (!file || file->handle.closing)
        return PIER_NO_NATIVE;
    return file->handle.loop->system->natives->native_of(&file->endpoint);
}

pier_native pier__file_take_native(pier_file *file)
{
    pier_native native = pier_file_native(file);
    pier__handle_unregister(&file->handle);
    pier__pooled_free(file);
    return native;
}

/* The work operation's `other` path is the `beneath` directory. */
typedef struct open_op {
    pier__work_op base;
    pier__open_args arguments;
} open_op;

static pier_status after_open(pier__work_op *base, pier_status status)
{
    ((pier_file *)base->handle)->is_stream = ((open_op *)base)->arguments.is_stream;
    return status;
}

static void fill_open_result(const pier__op *op, pier_result *result)
{
    open_op *self = op->data;
    result->file = self->base.handle;
    result->stat = result->file ? &self->arguments.stat : NULL;
}

static const pier__work_op_type open_type = {
    .op = {pier__work_op_interrupt, fill_open_result, .state_size = sizeof(open_op),
           .name = "file_open", .describe = pier__work_op_describe},
    .after_work = after_open,
};

/* Normalises, in place, a path that must stay beneath a directory. It removes "." and repeated
 * separators, and keeps a trailing "/". An absolute path, or a path that contains "..", fails with
 * PIER_DENIED. */
static pier_status normalise_confined_path(char *path)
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
    return end == path ? PIER_IS_DIRECTORY : PIER_OK;
}

pier_status pier__file_check_flags(uint32_t flags)
{
    bool changes = flags & (PIER_FILE_WRITE | PIER_FILE_APPEND);
    if (flags & ~(uint32_t)KNOWN_FLAGS)
        return PIER_UNSUPPORTED;
    if (!changes && (!(flags & PIER_FILE_READ) || (flags & PIER_FILE_TRUNCATE)))
        return PIER_INVALID;
    if ((flags & PIER_FILE_APPEND) && (flags & (PIER_FILE_WRITE | PIER_FILE_DIRECT)))
        return PIER_INVALID;
    return PIER_OK;
}

/* Returns whether the syntax of `path` allows only a directory. A Windows device, such as
 * "\\.\NUL", consists only of a root, but is not a directory. */
static bool names_directory(const pier__fs_calls *fs, const char *path)
{
    size_t length = strlen(path);
    bool is_bare_root = fs->syntax.root_length(path) == length &&
                        pier__path_name_end(&fs->syntax, path, length) == length;
    return !is_bare_root && !pier__path_ends_in_name(&fs->syntax, path);
}

static pier_op start_open(pier_loop *loop, const char *path, uint32_t flags, bool allows_streams,
                          const pier_file_opts *opts, pier_cb *cb, void *user)
{
    pier_file_opts chosen;
    pier_status status =
        loop && path && cb ? pier__opts_read(&chosen, sizeof chosen, opts) : PIER_INVALID;
    if (status == PIER_OK)
        status = chosen.mode > PIER__MAX_MODE ? PIER_INVALID : pier__file_check_flags(flags);
    open_op *self;
    if (status == PIER_OK)
        status = pier__work_op_new(loop, &open_type, path, chosen.beneath, cb, user, &self);
    if (status != PIER_OK)
        return status;
    pier_file *file = self->base.handle = pier__file_new(loop, flags);
    if (!file)
        return pier__op_refuse(loop, self->base.op, PIER_NO_MEMORY);
    status = chosen.beneath ? normalise_confined_path(self->base.path) : PIER_OK;
    if (status != PIER_OK)
        return pier__work_op_complete(&self->base, status, 0);

    /* Such a path names either a directory or nothing, so the open must not create a file. */
    if (names_directory(loop->system->fs, self->base.path))
        flags = PIER_FILE_READ;
    self->arguments = (pier__open_args){
        .path = self->base.path,
        .beneath = self->base.other,
        .flags = flags & ~(uint32_t)PIER_FILE_UNCHANGING, /* the OS has no such flag */
        .mode = chosen.mode ? chosen.mode : PIER__DEFAULT_MODE,
        .allows_streams = allows_streams && !chosen.beneath,
    };
    return pier__work_op_submit(&self->base, &file->endpoint, PIER__FILE_OPEN, &self->arguments);
}

pier_op pier_file_open(pier_loop *loop, const char *path, uint32_t flags,
                       const pier_file_opts *opts, pier_cb *cb, void *user)
{
    return start_open(loop, path, flags, false, opts, cb, user);
}

pier_op pier__file_open_source(pier_loop *loop, const char *path, const pier_file_opts *opts,
                               pier_cb *cb, void *user)
{
    return start_open(loop, path, PIER_FILE_READ, true, opts, cb, user);
}
