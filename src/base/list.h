/* An intrusive, circular, doubly linked list. Its head is one pointer, because every idle
 * connection pays for it, and a zeroed head is an empty list. */
#ifndef PIER_BASE_LIST_H
#define PIER_BASE_LIST_H

#include <stdbool.h>
#include <stddef.h>

typedef struct pier__link {
    struct pier__link *next, *previous;
} pier__link;

typedef struct pier__list {
    pier__link *first;
} pier__list;

/* The struct that has `*pointer` as its `member`. */
#define PIER__CONTAINER_OF(pointer, type, member)                                                  \
    ((type *)(void *)((char *)(pointer) - (offsetof(type, member))))
#define PIER__CONST_CONTAINER_OF(pointer, type, member)                                            \
    ((const type *)(const void *)((const char *)(pointer) - (offsetof(type, member))))

static inline bool pier__list_empty(const pier__list *list)
{
    return !list->first;
}

/* The link after `link`, or NULL at the end. */
static inline pier__link *pier__list_next(const pier__list *list, const pier__link *link)
{
    return link->next == list->first ? NULL : link->next;
}

static inline void pier__list_push(pier__list *list, pier__link *link)
{
    pier__link *first = list->first;
    if (!first) {
        list->first = link->next = link->previous = link;
        return;
    }
    link->next = first;
    link->previous = first->previous;
    first->previous->next = link;
    first->previous = link;
}

static inline void pier__list_remove(pier__list *list, pier__link *link)
{
    if (list->first == link)
        list->first = link->next == link ? NULL : link->next;
    link->previous->next = link->next;
    link->next->previous = link->previous;
}

/* Removes the first link and returns it, or NULL. */
static inline pier__link *pier__list_pop(pier__list *list)
{
    pier__link *link = list->first;
    if (link)
        pier__list_remove(list, link);
    return link;
}

/* Empties `list` and returns what it held. */
static inline pier__list pier__list_take(pier__list *list)
{
    pier__list taken = *list;
    list->first = NULL;
    return taken;
}

#endif
