/* The pending drains of a write queue, in a splay tree. An operation's `link` is its tree node. */
#include "stream/drain.h"

static const pier__op *drain_at(const pier__link *node)
{
    return PIER__CONST_CONTAINER_OF(node, pier__op, link);
}

static int by_start(const void *op, const pier__link *node)
{
    return pier__compare_numbers(((const pier__op *)op)->serial, drain_at(node)->serial);
}

static int by_mark(const void *op, const pier__link *node)
{
    int order = pier__compare_numbers(drain_at(node)->mark, ((const pier__op *)op)->mark);
    return order ? order : by_start(op, node);
}

void pier__drains_add(pier_loop *loop, pier__drains *drains, pier__op *op, uint64_t mark)
{
    op->mark = mark;
    op->serial = ++loop->serial;
    pier__splay_add(&drains->waiting, by_mark, op, &op->link);
}

void pier__drains_remove(pier__drains *drains, pier__op *op)
{
    pier__splay_remove(&drains->waiting, by_mark, op);
}

/* Removes the drains whose marks are at least `level`. Returns them as a tree that is sorted in the
 * order in which they started. */
static pier__splay take_due(pier__drains *drains, uint64_t level)
{
    pier__splay taken = {0};
    for (pier__op *op;
         (op = pier__op_of(pier__splay_first(&drains->waiting))) && op->mark >= level;)
        pier__splay_add(&taken, by_start, op, pier__splay_pop(&drains->waiting));
    return taken;
}

void pier__drains_abort(pier_loop *loop, pier__drains *drains)
{
    pier__splay all = take_due(drains, 0);
    while (!pier__splay_empty(&all))
        pier__list_push(&drains->aborted, pier__splay_pop(&all));
    pier__op_interrupt_queue(loop, &drains->aborted, PIER_CLOSED);
}

void pier__drains_complete(pier_loop *loop, pier__drains *drains, uint64_t level,
                           pier_status status)
{
    while (!pier__list_empty(&drains->aborted))
        pier__op_complete(loop, pier__op_of(pier__list_pop(&drains->aborted)), PIER_CANCELLED, 0);
    pier__splay due = take_due(drains, level);
    while (!pier__splay_empty(&due))
        pier__op_complete(loop, pier__op_of(pier__splay_pop(&due)), status, 0);
}
