/* The directory handle: opening, listing and closing (opendir, readdir and closedir). The `data` of
 * a read operation is a batch of entries, which a pool thread fills. */
#include "fs/dir.h"

#include "backend/walk.h"
#include "fs/beneath.h"
#include "loop/queued_handle.h"

#include <string.h>

enum {
    BATCH_ENTRIES = 1024,
    BATCH_TEXT = 44 * 1024,
    MAX_NAME_SIZE = 1024, /* including the terminator; macOS has the longest names */
};

typedef struct batch {
    size_t count;
    pier_entry entries[BATCH_ENTRIES];
    char text[BATCH_TEXT];
} batch;

struct pier_dir {
    pier__queued_handle base;
    pier__directory *directory;
    batch *filling;
    batch *unread; /* a batch that was filled for an overdue read, or NULL */
    /* The status that ended the listing. It is reported after the entries that precede it. */
    pier_status end;
    int32_t os_error;
};

static pier_status fill(pier__work *work)
{
    pier_dir *dir = pier__queued_handle_of_work(work);
    batch *into = dir->filling;
    for (size_t used = 0; into->count < BATCH_ENTRIES && used + MAX_NAME_SIZE <= BATCH_TEXT;) {
        pier_entry entry;
        dir->end = pier__directory_next(&work->caller, dir->directory, &entry);
        size_t size = dir->end == PIER_OK ? strlen(entry.name) + 1 : 0;
        if (size > MAX_NAME_SIZE)
            dir->end = PIER_BAD_NAME;
        if (dir->end != PIER_OK) {
            dir->os_error = dir->end == PIER_END ? 0 : work->caller.os_error;
            break;
        }
        entry.name = memcpy(into->text + used, entry.name, size);
        into->entries[into->count++] = entry;
        used += size;
    }
    return into->count > 0 ? PIER_OK : dir->end;
}

static void on_filled(pier__request *request)
{
    pier_dir *dir = pier__queued_handle_of_request(request);
    pier__op *op = pier__op_queue_first(&dir->base.queue);
    if (pier__op_is_overdue(op) && request->status == PIER_OK) {
        dir->unread = op->data;
        op->data = NULL;
    }
    if (pier__op_is_overdue(op))
        request->status = PIER_CANCELLED;
    pier__queued_handle_end_attempt(request);
}

static void attempt(pier__op_queue *queue, pier__op *first)
{
    pier_dir *dir = pier__queued_handle_of_queue(queue);
    dir->filling = first->data;
    if (dir->unread) {
        pier__pooled_free(first->data);
        first->data = dir->unread;
        dir->unread = NULL;
        pier__op_queue_end_attempt(queue, PIER_OK, 0);
    } else if (dir->end == PIER_OK) {
        pier__work_run(first->handle->loop, &dir->base.work, PIER__SHORT_LANE, fill, on_filled);
    } else {
        pier__op_queue_end_attempt(queue, dir->end, dir->os_error);
    }
}

static void fill_read_result(const pier__op *op, pier_result *result)
{
    const batch *self = op->data;
    result->dir = pier__queued_handle_of_op(op);
    result->count = self ? self->count : 0;
    result->entries = result->count ? self->entries : NULL;
}

static const pier__op_type read_type = {pier__op_queue_interrupt, fill_read_result,
                                        .state_size = sizeof(batch), .name = "dir_read"};

pier_op pier_dir_read(pier_dir *dir, pier_cb *cb, void *user)
{
    return pier__queued_handle_start(dir, &read_type, cb, user);
}

static void dispose(pier__queued_handle *base)
{
    base->handle.loop->system->fs->close_directory(
        PIER__CONTAINER_OF(base, pier_dir, base)->directory);
}

static void drop_unread(pier__queued_handle *base)
{
    pier__pooled_free(PIER__CONTAINER_OF(base, pier_dir, base)->unread);
}

static const pier__queued_handle_type dir_type = {sizeof(pier_dir),
                                                  {attempt, pier__queued_handle_cancel},
                                                  dispose,
                                                  .dispose_blocks = true,
                                                  .drop_input = drop_unread,
                                                  .name = "dir"};

pier_status pier_dir_close(pier_dir *dir, pier_cb *cb, void *user)
{
    return pier__handle_close(dir, cb, user);
}

pier__handle *pier__dir_handle(pier_dir *dir)
{
    return &dir->base.handle;
}

pier_status pier__dir_check(const pier_dir *dir)
{
    return pier__queued_handle_check(dir, true);
}

pier__directory *pier__dir_retain(pier_dir *dir)
{
    assert(!dir->base.handle.closing);
    pier__handle_retain(&dir->base.handle);
    return dir->directory;
}

typedef struct open_op {
    pier__work_op base;
    pier_dir *root; /* if not NULL, the path is beneath this handle, which is retained */
} open_op;

static pier_status run_open(pier__work *work)
{
    open_op *self = PIER__CONTAINER_OF(work, open_op, base.work);
    pier_dir *dir = self->base.handle;
    const char *path = self->base.path;
    return self->root
               ? pier__beneath_open_directory(&work->caller, self->root->directory, path,
                                              &dir->directory)
               : pier__directory_open(&work->caller, (pier__path_at){path, true}, &dir->directory);
}

static void fill_open_result(const pier__op *op, pier_result *result)
{
    result->dir = ((const pier__work_op *)op->data)->handle;
}

static void release_open(pier__op *op)
{
    const open_op *self = op->data;
    if (self->root)
        pier__handle_release(&self->root->base.handle);
}

static const pier__work_op_type open_type = {
    .op = {pier__work_op_interrupt, fill_open_result, release_open, .state_size = sizeof(open_op),
           .name = "dir_open", .describe = pier__work_op_describe},
    .run = run_open,
};

static pier_op start_open(pier_loop *loop, pier_dir *root, const char *path, pier_cb *cb,
                          void *user)
{
    if (!path || !cb)
        return PIER_INVALID;
    open_op *self;
    pier_status status = pier__work_op_new(loop, &open_type, path, NULL, cb, user, &self);
    if (status != PIER_OK)
        return status;
    self->root = root;
    if (root)
        pier__dir_retain(root);
    status = pier__queued_handle_new(loop, &dir_type, &self->base.handle);
    return pier__work_op_start_or_refuse(&self->base, status);
}

pier_op pier_dir_open(pier_loop *loop, const char *path, pier_cb *cb, void *user)
{
    return start_open(loop, NULL, path, cb, user);
}

pier_op pier_dir_open_dir(pier_dir *dir, const char *path, pier_cb *cb, void *user)
{
    pier_status status = pier__dir_check(dir);
    return status == PIER_OK ? start_open(dir->base.handle.loop, dir, path, cb, user) : status;
}
