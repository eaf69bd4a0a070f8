/* Direct file reads and writes (O_DIRECT) through io_uring. A transfer that would wait for anything
 * except the disk, or that fails, is retried on the thread pool. So the kernel starts no worker
 * thread, and the statuses are the same as with the other back ends. */
#include "unix/uring/uring.h"

#include <errno.h>
#include <sys/resource.h>

enum { DEPTH = 128 };

/* A transfer can last longer than a turn, and another thread may run the next turn. So this ring is
 * not bound to one thread. */
int pier__disk_open(pier__uring *self)
{
    const struct io_uring_params params = {.flags = IORING_SETUP_COOP_TASKRUN};
    int error = pier__ring_open(&self->disk, DEPTH, params);
    if (error)
        return error;
    return pier__epoll_wake_on(&self->epoll, self->disk.uring.ring_fd) ? 0 : ENOMEM;
}

/* A write beyond RLIMIT_FSIZE raises SIGXFSZ on the calling thread, and only pool threads block
 * that signal. */
static bool limits_file_size(void)
{
    struct rlimit limit;
    return getrlimit(RLIMIT_FSIZE, &limit) != 0 || limit.rlim_cur != RLIM_INFINITY;
}

bool pier__disk_add(pier__uring *self, pier__request *transfer)
{
    if (!pier__open_file_of(pier__request_state_of(transfer)->descriptor)->is_direct ||
        (transfer->kind == PIER__FILE_WRITE && limits_file_size()))
        return false;
    pier__requests_put(&self->queued_transfers, transfer);
    return true;
}

static void complete(pier__uring *self, pier__request *transfer, int result)
{
    if (result > 0)
        transfer->bytes = (uint32_t)result;
    else
        transfer->status = PIER__WOULD_BLOCK;
    pier__requests_move(&self->epoll.reactor.completed, transfer);
}

static void take_completions(pier__uring *self)
{
    struct io_uring_cqe *cqe;
    while (self->active_count > 0 && io_uring_peek_cqe(&self->disk.uring, &cqe) == 0) {
        complete(self, io_uring_cqe_get_data(cqe), cqe->res);
        io_uring_cqe_seen(&self->disk.uring, cqe);
        self->active_count--;
    }
}

static void prepare(struct io_uring_sqe *sqe, pier__request *transfer)
{
    io_uring_prep_rw(transfer->kind == PIER__FILE_READ ? IORING_OP_READV : IORING_OP_WRITEV, sqe,
                     pier__request_state_of(transfer)->descriptor->fd, transfer->data,
                     transfer->size, ((pier__work_request *)transfer)->offset);
    sqe->rw_flags = RWF_NOWAIT;
    io_uring_sqe_set_data(sqe, transfer);
}

/* A ring that has failed still contains the entries that the kernel did not consume, and is never
 * entered again. */
static bool has_failed(const pier__uring *self)
{
    return io_uring_sq_ready(&self->disk.uring) > 0;
}

static void start_transfers(pier__uring *self)
{
    struct io_uring *uring = &self->disk.uring;
    size_t count = 0;
    for (pier__link *link = self->queued_transfers.first;
         link && self->active_count + count < DEPTH;
         link = pier__list_next(&self->queued_transfers, link), count++)
        prepare(io_uring_get_sqe(uring), pier__request_of_link(link));
    pier__ring_check_result(self, &self->disk, io_uring_submit(uring));
    for (count -= io_uring_sq_ready(uring); count > 0; count--, self->active_count++)
        pier__requests_move(&self->active_transfers,
                            pier__request_of_link(self->queued_transfers.first));
}

void pier__disk_advance(pier__uring *self)
{
    take_completions(self);
    if (pier__list_empty(&self->queued_transfers))
        return;
    if (!has_failed(self))
        start_transfers(self);
    for (pier__request *transfer;
         has_failed(self) &&
         (transfer = pier__request_of_link(pier__list_pop(&self->queued_transfers)));)
        pier__ring_fall_back(self, transfer);
}
