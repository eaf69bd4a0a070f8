/* Batching the small sends of one turn into one io_uring system call. The sends are non-blocking,
 * so all of them have finished when that call returns. */
#include "unix/stream.h"
#include "unix/uring/uring.h"

#include <errno.h>

/* For a larger send, the cost of a separate system call is negligible compared with the copying. */
enum { LARGEST_BATCHED = 2048 };

bool pier__sends_add(pier__uring *self, pier__descriptor *descriptor, pier__request *send)
{
    const pier_bytes *piece = send->source;
    if (descriptor->is_pipe || send->size != 1 || piece->size > LARGEST_BATCHED)
        return false;
    pier__requests_put(&self->sends, send);
    return true;
}

/* A send that would block stays on the list. */
void pier__send_on_done(pier__uring *self, pier__request *send, int result)
{
    errno = -result;
    if (pier__stream_finish_send(pier__request_state_of(send)->descriptor, send, result))
        pier__requests_move(&self->epoll.reactor.completed, send);
}

/* Submits as many sends as fit in the ring, starting at `link`. Returns the first send that did not
 * fit, or NULL. */
static pier__link *submit_batch(pier__uring *self, pier__link *link)
{
    for (; link && io_uring_sq_space_left(&self->sockets.uring) > 0;
         link = pier__list_next(&self->sends, link)) {
        pier__request *send = pier__request_of_link(link);
        const pier_bytes *piece = send->source;
        struct io_uring_sqe *sqe = pier__ring_get_sqe(self);
        io_uring_prep_send(sqe, pier__request_state_of(send)->descriptor->fd, piece->data,
                           piece->size, MSG_DONTWAIT | MSG_NOSIGNAL);
        pier__ring_tag(sqe, PIER__TAG_SEND, send);
    }
    pier__ring_submit(self);
    return link;
}

void pier__sends_flush(pier__uring *self)
{
    pier__link *next = self->sends.first;
    if (next && next->next != next) {
        while (next && self->sockets.is_open)
            next = submit_batch(self, next);
    }
    /* The remaining sends use ordinary system calls. That includes a single send, for which an
     * ordinary call is cheaper. */
    for (pier__request *send; (send = pier__request_of_link(pier__list_pop(&self->sends)));)
        pier__ring_fall_back(self, send);
}
