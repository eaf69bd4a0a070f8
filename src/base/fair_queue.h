/* A fair queue: it serves a few classes of work in round-robin order, and each class in FIFO order.
 *
 * A listener or a UDP socket receives input from many peers, one at a time. If such a socket waited
 * behind every busy connection, all of its peers together would get only the share of one
 * connection. So accepts and datagrams each have their own class. These two are the urgent
 * classes. */
#ifndef PIER_BASE_FAIR_QUEUE_H
#define PIER_BASE_FAIR_QUEUE_H

#include "base/list.h"

typedef enum pier__fairness_class {
    PIER__ORDINARY,
    PIER__ACCEPTS,
    PIER__DATAGRAMS,
    PIER__CLASS_COUNT,
} pier__fairness_class;

typedef struct pier__fair_queue {
    pier__list classes[PIER__CLASS_COUNT];
    unsigned current; /* the class that was served last */
} pier__fair_queue;

/* Returns whether the queue holds any accepts or datagrams. */
static inline bool pier__fair_queue_has_urgent(const pier__fair_queue *queue)
{
    return !pier__list_empty(&queue->classes[PIER__ACCEPTS]) ||
           !pier__list_empty(&queue->classes[PIER__DATAGRAMS]);
}

static inline bool pier__fair_queue_empty(const pier__fair_queue *queue)
{
    return pier__list_empty(&queue->classes[PIER__ORDINARY]) && !pier__fair_queue_has_urgent(queue);
}

/* Advances to the next class to serve, and returns that class. An urgent class is skipped if it is
 * empty. PIER__ORDINARY is never skipped, so the returned class may be empty. */
static inline pier__fairness_class pier__fair_queue_rotate(pier__fair_queue *queue)
{
    if (!pier__fair_queue_has_urgent(queue))
        return queue->current = PIER__ORDINARY;
    do
        queue->current = (queue->current + 1) % PIER__CLASS_COUNT;
    while (queue->current != PIER__ORDINARY && pier__list_empty(&queue->classes[queue->current]));
    return queue->current;
}

/* Removes and returns the next link. Returns NULL if the queue is empty. */
static inline pier__link *pier__fair_queue_pop(pier__fair_queue *queue)
{
    pier__link *link = pier__list_pop(&queue->classes[pier__fair_queue_rotate(queue)]);
    return link ? link : pier__list_pop(&queue->classes[pier__fair_queue_rotate(queue)]);
}

#endif
