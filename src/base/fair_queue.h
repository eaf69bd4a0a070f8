/* A queue that serves a few classes of work in rotation, and each class in order.
 *
 * A listener or a datagram socket takes input from many peers, one at a time. If it waited behind
 * every busy connection, all those peers would share one connection's turn. So each is a class. */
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

/* Whether it holds any work that is not ordinary. */
static inline bool pier__fair_queue_has_urgent(const pier__fair_queue *queue)
{
    return !pier__list_empty(&queue->classes[PIER__ACCEPTS]) ||
           !pier__list_empty(&queue->classes[PIER__DATAGRAMS]);
}

static inline bool pier__fair_queue_empty(const pier__fair_queue *queue)
{
    return pier__list_empty(&queue->classes[PIER__ORDINARY]) && !pier__fair_queue_has_urgent(queue);
}

/* Returns the next class to serve. That is an urgent one that has work, or else the ordinary one,
 * which may be empty. */
static inline pier__fairness_class pier__fair_queue_rotate(pier__fair_queue *queue)
{
    if (!pier__fair_queue_has_urgent(queue))
        return queue->current = PIER__ORDINARY;
    do
        queue->current = (queue->current + 1) % PIER__CLASS_COUNT;
    while (queue->current != PIER__ORDINARY && pier__list_empty(&queue->classes[queue->current]));
    return queue->current;
}

/* Removes the next link and returns it, or NULL. */
static inline pier__link *pier__fair_queue_pop(pier__fair_queue *queue)
{
    pier__link *link = pier__list_pop(&queue->classes[pier__fair_queue_rotate(queue)]);
    return link ? link : pier__list_pop(&queue->classes[pier__fair_queue_rotate(queue)]);
}

#endif
