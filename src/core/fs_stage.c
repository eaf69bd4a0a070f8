/* Files under fresh names: temporary ones, and those that are written in full and then renamed over
 * their target, which is how a copy or a replacement is all or nothing. */
#include "core/file.h"
#include "core/fs.h"
#include "core/inquiry.h"
#include "core/opts.h"
#include "core/path.h"
#include "core/request.h"

#include <stdlib.h>
#include <string.h>

enum {
    RANDOM_CHARACTERS = 16, /* of 5 bits each, so a name is never tried twice */
    PRIVATE_FILE = 0600,
    PRIVATE_DIRECTORY = 0700,
    PERMISSIONS = 0777,
    STEP = 8 * 1024 * 1024, /* between looks at the cancel */
    COPY_BUFFER = 256 * 1024,
};

/* Does a file request on this thread. */
static pier_status perform(pier__caller *caller, pier__endpoint *file, pier__file_request *call)
{
    call->task.endpoint = file;
    caller->backend->type->perform(caller->backend, &call->task);
    if (call->task.request.status != PIER_OK)
        caller->os_error = call->task.request.os_error;
    return call->task.request.status;
}

static pier_status do_to(pier__caller *caller, pier__endpoint *file, pier__request_kind kind,
                         void *data)
{
    return perform(caller, file,
                   &(pier__file_request){.task.request = {.kind = (uint8_t)kind, .data = data}});
}

/* Adds to `*offset` what it moved. */
static pier_status transfer(pier__caller *caller, pier__endpoint *file, pier__request_kind kind,
                            pier_bytes piece, uint64_t *offset)
{
    pier__file_request call = {.task.request = {.kind = (uint8_t)kind, .size = 1, .data = &piece},
                               .offset = *offset};
    pier_status status = pier__is_cancelled(caller) ? PIER_CANCELLED : perform(caller, file, &call);
    *offset += call.task.request.bytes;
    return status;
}

static pier_status write_all(pier__caller *caller, pier__endpoint *file, pier_bytes data,
                             uint64_t *offset)
{
    pier_status status = PIER_OK;
    for (uint64_t start = *offset, done;
         status == PIER_OK && (done = *offset - start) < data.size;) {
        size_t size = data.size - done < STEP ? (size_t)(data.size - done) : STEP;
        status = transfer(caller, file, PIER__FILE_WRITE,
                          (pier_bytes){(const char *)data.data + done, size}, offset);
    }
    return status;
}

static pier_status make_name(pier__caller *caller, const char *directory, const char *prefix,
                             char **path)
{
    char random[RANDOM_CHARACTERS + 1] = "";
    pier_status status = pier__fs(caller)->random(caller, random, RANDOM_CHARACTERS);
    if (status != PIER_OK)
        return status;
    for (size_t i = 0; i < RANDOM_CHARACTERS; i++)
        random[i] = "0123456789abcdefghijklmnopqrstuv"[random[i] & 31];
    char *name = pier__concatenate(prefix, random, "");
    *path = name ? pier__path_join(pier__fs(caller), directory, name) : NULL;
    free(name);
    return *path ? PIER_OK : PIER_NO_MEMORY;
}

static pier_status create(pier__caller *caller, const char *path, uint32_t mode,
                          pier__endpoint *file)
{
    pier__open open = {path, .flags = PIER_FILE_READ | PIER_FILE_WRITE | PIER_FILE_EXCLUSIVE,
                       .mode = mode};
    pier_status status = do_to(caller, file, PIER__FILE_OPEN, &open);
    /* An open can run short after it has made the file, and nobody else knows this name. */
    if (pier__is_shortage(status))
        pier__fs_discard(caller, path);
    return status;
}

static pier_status make_temporary(pier__caller *caller, pier__fs_call *call)
{
    if (!*call->errand.path)
        return PIER_NOT_FOUND;
    pier_status status = make_name(caller, call->errand.path, call->errand.other, &call->text);
    if (status != PIER_OK)
        return status;
    return call->file ? create(caller, call->text, PRIVATE_FILE, &call->file->endpoint)
                      : pier__fs(caller)->mkdir(caller, call->text, PRIVATE_DIRECTORY);
}

static pier_op start_temporary(pier_loop *loop, bool is_file, const char *directory,
                               const char *prefix, pier_cb *cb, void *user)
{
    if (!loop || !cb || (prefix && strpbrk(prefix, "/\\")))
        return PIER_INVALID;
    /* Now, since it reads the environment, which the program may go on to change. */
    pier__caller caller = {loop->backend};
    char *root = NULL;
    pier_op id = directory ? PIER_OK : loop->system->fs->temp_root(&caller, &root);
    pier__fs_call call = {.work = make_temporary};
    if (id == PIER_OK && is_file) {
        call.file = pier__file_new(loop, PIER_FILE_READ | PIER_FILE_WRITE);
        id = call.file ? PIER_OK : PIER_NO_MEMORY;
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

typedef struct stage {
    char *target, *directory, *path;
    pier_stat old; /* of the target; all zero if there is none */
    pier__endpoint file;
    bool created;
} stage;

/* Follows links by hand, since the last may lead to a name that does not exist yet. */
static pier_status find_target(pier__caller *caller, stage *self, const char *path)
{
    enum { MAX_LINKS = 40 };
    const pier__fs_calls *fs = pier__fs(caller);
    self->target = pier__concatenate(path, "", "");
    for (int links = 0; self->target && links <= MAX_LINKS; links++) {
        free(self->directory);
        self->directory = pier__path_parent(fs, self->target);
        pier_status status = self->directory
                                 ? fs->stat(caller, (pier__place){self->target}, &self->old)
                                 : PIER_NO_MEMORY;
        if (status == PIER_NOT_FOUND) {
            self->old = (pier_stat){0};
            return PIER_OK;
        }
        char *link = NULL;
        if (status == PIER_OK && self->old.type == PIER_TYPE_LINK)
            status = fs->read_link(caller, self->target, &link);
        if (!link)
            return status;
        char *followed = self->target;
        status = pier__fs_link_destination(caller, followed, link, &self->target);
        free(followed);
        free(link);
        if (status != PIER_OK)
            return status;
    }
    return self->target ? PIER_BAD_NAME : PIER_NO_MEMORY;
}

static pier_status check_regular(uint32_t type)
{
    if (type == PIER_TYPE_DIRECTORY)
        return PIER_IS_DIRECTORY;
    return type == PIER_TYPE_FILE ? PIER_OK : PIER_NOT_A_FILE;
}

/* `new_mode` is for a target that does not exist. Otherwise the file is private at first. */
static pier_status begin_stage(pier__caller *caller, stage *self, const char *path,
                               uint32_t new_mode)
{
    pier_status status = *path ? find_target(caller, self, path) : PIER_NOT_FOUND;
    if (status == PIER_OK && self->old.type)
        status = check_regular(self->old.type);
    if (status == PIER_OK)
        status = make_name(caller, self->directory, ".pier-", &self->path);
    if (status == PIER_OK)
        status = create(caller, self->path, self->old.type ? PRIVATE_FILE : new_mode, &self->file);
    self->created = status == PIER_OK;
    return status;
}

/* The file is this user's, so these come from a file system that keeps no permissions. */
static pier_status unless_unkept(pier_status status)
{
    return status == PIER_DENIED || status == PIER_UNSUPPORTED ? PIER_OK : status;
}

static pier_status set_mode(pier__caller *caller, stage *self, uint32_t mode)
{
    pier__attributes to = {PIER__SET_MODE, .mode = mode};
    return unless_unkept(do_to(caller, &self->file, PIER__FILE_CHANGE, &to));
}

/* Puts the file in its target's place if `status` is PIER_OK, and else removes it. */
static pier_status end_stage(pier__caller *caller, stage *self, pier_status status, bool exclusive)
{
    pier__caller aside = *caller;
    if (self->created)
        do_to(&aside, &self->file, PIER__FILE_CLOSE, NULL);
    if (status == PIER_OK && pier__is_cancelled(caller))
        status = PIER_CANCELLED;
    if (status == PIER_OK)
        status = pier__fs_rename(caller, self->path, self->target, exclusive);
    if (status != PIER_OK && self->created)
        pier__fs_discard(caller, self->path);
    return status;
}

static void free_stage(stage *self)
{
    free(self->target);
    free(self->directory);
    free(self->path);
}

static pier_status inherit(pier__caller *caller, stage *self)
{
    /* Only a privileged user may give a file away, but any may keep a group of their own. */
    pier__caller aside = *caller;
    pier__attributes owner = {PIER__SET_OWNER, .owner = self->old.owner, .group = self->old.group};
    pier_status status = do_to(&aside, &self->file, PIER__FILE_CHANGE, &owner);
    if (status == PIER_OK)
        return set_mode(caller, self, self->old.mode);
    owner.owner = PIER_KEEP_ID;
    if (!pier__is_shortage(status))
        status = do_to(&aside, &self->file, PIER__FILE_CHANGE, &owner);
    if (!pier__is_shortage(status))
        return set_mode(caller, self, self->old.mode & PERMISSIONS);
    caller->os_error = aside.os_error;
    return status;
}

/* A target that has been removed meanwhile has nothing to pass on. */
static pier_status copy_access(pier__caller *caller, const stage *self)
{
    pier_status status;
    PIER__FS_RETRY(caller, status, pier__fs(caller)->copy_access(caller, self->target, self->path));
    return status == PIER_NOT_FOUND ? PIER_OK : unless_unkept(status);
}

static pier_status replace(pier__caller *caller, pier__fs_call *call)
{
    if (caller->is_brief && call->data.size > PIER__BRIEF_COPY_BYTES)
        return PIER__TOO_LONG;
    call->bytes = 0;
    stage self = {0};
    pier_status status = begin_stage(caller, &self, call->errand.path, call->attributes.mode);
    if (status == PIER_OK && self.old.type && pier__fs(caller)->copy_access)
        status = copy_access(caller, &self);
    if (status == PIER_OK)
        status = write_all(caller, &self.file, call->data, &call->bytes);
    if (status == PIER_OK && self.old.type)
        status = inherit(caller, &self);
    if (status == PIER_OK)
        status = do_to(caller, &self.file, PIER__FILE_SYNC, NULL);
    status = end_stage(caller, &self, status, false);
    if (status == PIER_OK)
        status = pier__fs_sync_directory(caller, self.directory);
    free_stage(&self);
    return status;
}

pier_op pier_fs_replace(pier_loop *loop, const char *path, const void *data, size_t size,
                        uint32_t mode, pier_cb *cb, void *user)
{
    if ((size && !data) || mode > PIER__MAX_MODE)
        return PIER_INVALID;
    pier__fs_call call = {.work = replace,
                          .lane = PIER__SYNC_LANE,
                          .attributes.mode = mode ? mode : PIER__DEFAULT_MODE,
                          .data = {data, size}};
    return pier__fs_start(loop, &call, path, NULL, cb, user);
}

static pier_status copy_contents(pier__caller *caller, pier__endpoint *from, pier__endpoint *to,
                                 uint64_t *offset)
{
    const pier__fs_calls *fs = pier__fs(caller);
    for (size_t copied = 1; fs->copy_range && copied > 0 && !pier__is_cancelled(caller);) {
        copied = fs->copy_range(from, to, *offset, STEP);
        *offset += copied;
    }
    /* Reading finds the end for certain, or the failure, and does whatever is left. */
    void *buffer = malloc(COPY_BUFFER);
    pier_status status = buffer ? PIER_OK : PIER_NO_MEMORY;
    while (status == PIER_OK) {
        uint64_t end = *offset;
        status = transfer(caller, from, PIER__FILE_READ, (pier_bytes){buffer, COPY_BUFFER}, &end);
        if (status == PIER_OK)
            status = write_all(caller, to, (pier_bytes){buffer, (size_t)(end - *offset)}, offset);
    }
    free(buffer);
    return status == PIER_END ? PIER_OK : status;
}

static pier_status copy(pier__caller *caller, pier__fs_call *call)
{
    pier__endpoint source = {{0}};
    pier__open open = {call->errand.path, .flags = PIER_FILE_READ};
    pier_status status;
    PIER__FS_RETRY(caller, status, do_to(caller, &source, PIER__FILE_OPEN, &open));
    if (status != PIER_OK)
        return status;
    bool exclusive = call->flags & PIER_FS_EXCLUSIVE;
    stage self = {0};
    call->bytes = 0;
    status = check_regular(open.stat.type);
    if (status == PIER_OK && caller->is_brief && open.stat.size > PIER__BRIEF_COPY_BYTES)
        status = PIER__TOO_LONG;
    if (status == PIER_OK && exclusive &&
        pier__fs_type_of(caller, (pier__place){call->errand.other}))
        status = PIER_EXISTS;
    if (status == PIER_OK)
        status = begin_stage(caller, &self, call->errand.other, PRIVATE_FILE);
    if (status == PIER_OK)
        status = copy_contents(caller, &source, &self.file, &call->bytes);
    if (status == PIER_OK)
        status = set_mode(caller, &self, open.stat.mode & PERMISSIONS);
    /* First, since it may be the target, which not every system can replace while it is open. */
    pier__caller aside = *caller;
    do_to(&aside, &source, PIER__FILE_CLOSE, NULL);
    status = end_stage(caller, &self, status, exclusive);
    free_stage(&self);
    return status;
}

pier_op pier_fs_copy(pier_loop *loop, const char *from, const char *to, uint32_t flags, pier_cb *cb,
                     void *user)
{
    pier_status status = to ? pier__check_flags(flags, PIER_FS_EXCLUSIVE) : PIER_INVALID;
    if (status != PIER_OK)
        return status;
    pier__fs_call call = {.work = copy, .lane = PIER__SLOW_LANE, .flags = flags};
    return pier__fs_start(loop, &call, from, to, cb, user);
}
