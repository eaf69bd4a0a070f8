/* Performs file requests (open, read, write, sync and so on) on a simulated disk. */
#include "base/memory.h"
#include "sim/disk.h"

typedef struct open_file {
    pier__sim_node *node;
    bool is_direct, is_locked;
    uint32_t crashes; /* the disk's count when the file was locked */
} open_file;

_Static_assert(sizeof(open_file) <= sizeof(pier__endpoint), "an open file fits an endpoint");

static open_file *open_file_in(pier__endpoint *endpoint)
{
    return (open_file *)endpoint->opaque;
}

pier__sim_node *pier__sim_node_of(pier__endpoint *file)
{
    return open_file_in(file)->node;
}

static pier_status locate(pier__sim_disk *disk, const pier__open_args *open,
                          pier__sim_lookup *lookup)
{
    if (open->directory)
        return pier__sim_find(open->directory->node, open->path, PIER__SIM_DENY_LINKS, lookup);
    if (!open->beneath) {
        bool follows = !(open->flags & (PIER_FILE_EXCLUSIVE | PIER_FILE_NO_FOLLOW));
        return pier__sim_find(disk->root, open->path,
                              follows ? PIER__SIM_FOLLOW : PIER__SIM_NO_FOLLOW_LAST, lookup);
    }
    pier_status status = pier__sim_find_node(disk->root, open->beneath, PIER__SIM_FOLLOW, lookup);
    return status == PIER_OK
               ? pier__sim_find(lookup->node, open->path, PIER__SIM_DENY_LINKS, lookup)
               : status;
}

static pier_status open_path(pier__sim_disk *disk, pier__open_args *open, open_file *file)
{
    pier__sim_lookup lookup;
    pier_status status =
        disk->host->descriptors_left ? locate(disk, open, &lookup) : PIER_NO_DESCRIPTORS;
    if (status != PIER_OK)
        return status;
    if ((open->flags & PIER_FILE_NO_FOLLOW) && lookup.node &&
        lookup.node->stat.type == PIER_TYPE_LINK)
        return PIER_DENIED;
    if (open->flags & PIER_FILE_EXCLUSIVE || (!lookup.node && open->flags & PIER_FILE_CREATE))
        status = pier__sim_node_create(&lookup, PIER_TYPE_FILE, open->mode, "");
    else if (!lookup.node || lookup.node->stat.type == PIER_TYPE_DIRECTORY)
        status = lookup.node ? PIER_IS_DIRECTORY : PIER_NOT_FOUND;
    else if (open->flags & PIER_FILE_TRUNCATE)
        status = pier__sim_pages_resize(lookup.node, 0);
    if (status != PIER_OK)
        return status;
    open->stat = pier__sim_node_stat(lookup.node);
    *file = (open_file){lookup.node, open->flags & PIER_FILE_DIRECT};
    return pier__sim_node_open(lookup.node);
}

/* Returns how many bytes of the request's pieces this call transfers. An append is never short, so
 * that it stays atomic. Direct I/O is never short, so that it stays aligned. */
static size_t transfer_size(const pier__sim_node *file, const pier__request *request)
{
    const pier_bytes *pieces = request->source;
    size_t size = 0;
    for (size_t i = 0; i < request->size; i++)
        size += pieces[i].size;
    if (request->kind == PIER__FILE_APPEND ||
        open_file_in(((const pier__work_request *)request)->endpoint)->is_direct)
        return size;
    return pier__sim_short_count(file->disk->host->sim, size);
}

static pier_status read_file(pier__sim_node *file, pier__request *request, uint64_t offset)
{
    if (offset >= file->stat.size)
        return PIER_END;
    size_t size = transfer_size(file, request);
    size = size < file->stat.size - offset ? size : (size_t)(file->stat.size - offset);
    for (const pier_space *piece = request->source; request->bytes < size; piece++) {
        pier_space part = {piece->data, pier__min_size(piece->size, size - request->bytes)};
        pier__sim_pages_read(file, offset + request->bytes, part);
        request->bytes += (uint32_t)part.size;
    }
    return PIER_OK;
}

static pier_status write_file(pier__sim_node *file, pier__request *request, uint64_t offset)
{
    size_t size = transfer_size(file, request);
    if (file->stat.type == PIER_TYPE_DEVICE)
        request->bytes = (uint32_t)size;
    pier_status status = size <= INT64_MAX - offset ? PIER_OK : PIER_TOO_LARGE;
    for (const pier_bytes *piece = request->source; status == PIER_OK && request->bytes < size;
         piece++) {
        pier_bytes part = {piece->data, pier__min_size(piece->size, size - request->bytes)};
        status = pier__sim_pages_write(file, offset + request->bytes, part, &request->bytes);
    }
    return status;
}

static pier_status lock_file(open_file *file, uint32_t mode)
{
    pier__sim_node *node = file->node;
    if (node->lock_count > 0 &&
        (mode == PIER_LOCK_EXCLUSIVE || node->lock_mode == PIER_LOCK_EXCLUSIVE))
        return PIER_BUSY;
    node->lock_count++;
    node->lock_mode = mode;
    file->is_locked = true;
    file->crashes = node->disk->crashes;
    return PIER_OK;
}

/* A crashed loop still closes its files, although the crash has already released their locks. */
static void unlock_file(open_file *file)
{
    if (file->is_locked && file->crashes == file->node->disk->crashes)
        file->node->lock_count--;
    file->is_locked = false;
}

static pier_status perform_on_node(pier__sim_node *file, pier__request *request)
{
    uint64_t offset = ((pier__work_request *)request)->offset;
    switch (request->kind) {
    case PIER__FILE_READ:
        return read_file(file, request, offset);
    case PIER__FILE_WRITE:
        return write_file(file, request, offset);
    case PIER__FILE_APPEND:
        return write_file(file, request, file->stat.size);
    case PIER__FILE_STAT:
        *(pier_stat *)request->data = pier__sim_node_stat(file);
        return PIER_OK;
    case PIER__FILE_SET_ATTRIBUTES:
        pier__sim_node_set_attributes(file, request->source);
        return PIER_OK;
    case PIER__FILE_TRUNCATE:
        return file->stat.type == PIER_TYPE_FILE ? pier__sim_pages_resize(file, offset)
                                                 : PIER_INVALID;
    default:
        pier__sim_pages_sync(file);
        pier__sim_journal_commit(file->disk);
        return PIER_OK;
    }
}

void pier__sim_perform(pier__backend *backend, pier__work_request *work)
{
    static const char *const verbs[] = {
        [PIER__FILE_OPEN] = "opens",          [PIER__FILE_READ] = "reads",
        [PIER__FILE_WRITE] = "writes",        [PIER__FILE_APPEND] = "appends",
        [PIER__FILE_STAT] = "is examined",    [PIER__FILE_SET_ATTRIBUTES] = "is changed",
        [PIER__FILE_TRUNCATE] = "is resized", [PIER__FILE_SYNC] = "syncs",
        [PIER__FILE_SYNC_DATA] = "syncs",     [PIER__FILE_CLOSE] = "closes",
        [PIER__FILE_LOCK] = "locks",          [PIER__FILE_UNLOCK] = "unlocks",
    };
    pier__request *request = &work->request;
    pier__sim_disk *disk = pier__sim_host_of(backend)->disk;
    open_file *file = open_file_in(work->endpoint);
    pier__sim_log_entry entry = {"file", .verb = verbs[request->kind]};
    if (request->kind == PIER__FILE_OPEN) {
        entry.text = ((const pier__open_args *)request->source)->path;
        entry.status = open_path(disk, request->data, file);
    } else if (request->kind == PIER__FILE_LOCK) {
        entry.status = lock_file(file, request->size);
    } else if (request->kind == PIER__FILE_UNLOCK) {
        unlock_file(file);
    } else if (request->kind != PIER__FILE_CLOSE) {
        entry.status = pier__sim_disk_inject_error(disk);
        entry.status =
            entry.status == PIER_OK ? perform_on_node(file->node, request) : entry.status;
    }
    bool is_open = request->kind != PIER__FILE_OPEN || entry.status == PIER_OK;
    entry.number = is_open ? (uint32_t)file->node->stat.inode : 0;
    entry.bytes = request->bytes;
    pier__sim_log(pier__sim_host_of(backend), entry);
    pier__request_set_status(request, entry.status, pier__sim_os_error_for(entry.status));
    if (request->kind == PIER__FILE_CLOSE)
        pier__sim_node_close(file->node);
}
