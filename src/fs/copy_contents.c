/* Copying the contents of one open file to another, with holes preserved. Only a read can tell
 * where a source ends. The kernel's virtual files and devices report meaningless sizes, and any
 * file may grow or shrink during the copy. */
#include "fs/copy_contents.h"

#include "base/memory.h"

#include <stdlib.h>

enum {
    BUFFER_SIZE = 256 * 1024,
    BLOCK_SIZE = 4096, /* the allocation unit of most file systems */
    /* A source that exceeds its size by more counts as endless. */
    MAX_EXCESS_BYTES = 64 * 1024 * 1024,
};

typedef struct copier {
    pier__caller *caller;
    pier__cursor from, *to;
    void *buffer;
    bool uses_copy_range; /* the OS copies the data itself, until a call copies nothing */
    bool has_holes;
} copier;

static pier_status copy_some(copier *self, uint64_t max_bytes)
{
    pier__caller *caller = self->caller;
    uint64_t start = self->from.offset;
    if (self->uses_copy_range && !pier__is_cancelled(caller)) {
        size_t copied =
            pier__fs(caller)->copy_range(self->from.file, self->to->file, start,
                                         (size_t)pier__min_u64(max_bytes, PIER__IO_CHUNK_SIZE));
        self->from.offset = self->to->offset = start + copied;
        self->uses_copy_range = copied > 0;
        return PIER_OK;
    }
    pier_space space = {self->buffer, (size_t)pier__min_u64(max_bytes, BUFFER_SIZE)};
    pier_status status = pier__io_read(caller, &self->from, space);
    pier_bytes got = {self->buffer, (size_t)(self->from.offset - start)};
    return status == PIER_OK ? pier__io_write(caller, self->to, got) : status;
}

/* Skips a hole that ends at `end`. The target is extended to `end`, because no write may follow the
 * hole. */
static pier_status skip_hole(copier *self, uint64_t end)
{
    const pier__fs_calls *fs = pier__fs(self->caller);
    pier_status status = PIER_OK;
    if (!self->has_holes && fs->allow_holes)
        status = fs->allow_holes(self->caller, self->to->file);
    self->has_holes = true;
    if (status == PIER_OK)
        status = pier__io_truncate(self->caller, self->to->file, end);
    if (status == PIER_OK)
        self->from.offset = self->to->offset = end;
    return status;
}

/* Copies until the source ends, and returns PIER_END, or until the offset reaches `limit`, and
 * returns PIER_OK. Holes are detected only below `sparse_end`. */
static pier_status copy_extents(copier *self, uint64_t sparse_end, uint64_t limit)
{
    pier__caller *caller = self->caller;
    pier_status status = PIER_OK;
    while (status == PIER_OK && self->from.offset < limit) {
        pier__extent data = {self->from.offset, UINT64_MAX};
        if (data.start < sparse_end)
            status = pier__fs(caller)->find_data(caller, self->from.file, data.start, &data);
        if (status == PIER_OK && data.start > self->from.offset)
            status = skip_hole(self, data.start);
        while (status == PIER_OK && self->from.offset < pier__min_u64(data.end, limit))
            status = copy_some(self, data.end - self->from.offset);
    }
    return status;
}

/* Decides the status of a copy that reached its limit. If the file's size has grown, the copy has
 * everything that the file had at the start, so the copy counts as complete. Otherwise the source
 * is endless, and the copy fails. */
static pier_status check_growth(pier__caller *caller, pier__endpoint *file, const pier_stat *before)
{
    pier_stat now;
    pier_status status = pier__io_call(caller, file, PIER__FILE_STAT, &now);
    if (status != PIER_OK || now.size > before->size)
        return status;
    caller->os_error = 0;
    return PIER_TOO_LARGE;
}

pier_status pier__copy_contents(pier__caller *caller, pier__endpoint *from, const pier_stat *source,
                                pier__cursor *to)
{
    bool is_regular = source->type == PIER_TYPE_FILE;
    bool has_extents = is_regular && source->size > 0 && !to->is_sequential;
    copier self = {caller, .from = {from, .is_sequential = !is_regular}, .to = to,
                   .buffer = malloc(BUFFER_SIZE),
                   .uses_copy_range = has_extents && pier__fs(caller)->copy_range};
    if (!self.buffer)
        return PIER_NO_MEMORY;
    uint64_t limit =
        source->type == PIER_TYPE_PIPE ? UINT64_MAX : source->size + MAX_EXCESS_BYTES + 1;
    pier_status status = copy_extents(&self, has_extents ? source->size : 0, limit);
    free(self.buffer);
    if (status == PIER_OK)
        return check_growth(caller, from, source);
    return status == PIER_END ? PIER_OK : status;
}

pier_status pier__measure_data(pier__caller *caller, pier__endpoint *file, pier__extent range,
                               uint64_t *bytes)
{
    *bytes = 0;
    for (pier__extent data = {.end = range.start}; data.end < range.end;) {
        pier_status status = pier__fs(caller)->find_data(caller, file, data.end, &data);
        if (status != PIER_OK)
            return status;
        uint64_t size = pier__min_u64(data.end, range.end) - pier__min_u64(data.start, range.end);
        *bytes += (size + BLOCK_SIZE - 1) / BLOCK_SIZE * BLOCK_SIZE;
    }
    return PIER_OK;
}
