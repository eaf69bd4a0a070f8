/* Wrappers of liburing's calls that enter the kernel. They return a negated error number. */
#include "inject.h"

#include <errno.h>
#include <liburing.h>

typedef struct io_uring ring;

WRAP(int, -errno, MEMORY | DESCRIPTORS, io_uring_queue_init_params, 3, unsigned, ring *,
     struct io_uring_params *);
WRAP(int, -errno, MEMORY, io_uring_register, 4, unsigned, unsigned, const void *, unsigned);
WRAP(int, -errno, MEMORY, io_uring_register_buf_ring, 3, ring *, struct io_uring_buf_reg *,
     unsigned);
WRAP(int, -errno, MEMORY, io_uring_submit, 1, ring *);
WRAP(int, -errno, SIGNAL | MEMORY, io_uring_submit_and_get_events, 1, ring *);
WRAP(int, -errno, SIGNAL | MEMORY, io_uring_submit_and_wait, 2, ring *, unsigned);
WRAP(int, -errno, SIGNAL, __io_uring_get_cqe, 5, ring *, struct io_uring_cqe **, unsigned, unsigned,
     sigset_t *);
