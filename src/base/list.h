/* An intrusive, circular, doubly linked list. The head is a single pointer, because it adds to the
 * memory of every idle connection. A zeroed head is an empty list. */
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

/* Returns a pointer to the struct of type `type` whose `member` is at `pointer`. */
#define PIER__CONTAINER_OF(pointer, type, member)                                                  \
    ((type *)(void *)((char *)(pointer) - (offsetof(type, member))))
#define PIER__CONST_CONTAINER_OF(pointer, type, member)                                            \
    ((const type *)(const void *)((const char *)(pointer) - (offsetof(type, member))))

static inline bool pier__list_empty(const pier__list *list)
{
    return !list->first;
}

/* Returns the link after `link`, or NULL if `link` is the last. */
static inline pier__link *pier__list_next(const pier__list *list, const pier__link *link)
{
    return link->next == list->first ? NULL : link->next;
}

/* Appends `link` to the end of the list. */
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

/* Removes and returns the first link. Returns NULL if the list is empty. */
static inline pier__link *pier__list_pop(pier__list *list)
{
    pier__link *link = list->first;
    if (link)
        pier__list_remove(list, link);
    return link;
}

/* Moves all links to the returned list, and leaves `list` empty. */
static inline pier__list pier__list_take(pier__list *list)
{
    pier__list taken = *list;
    list->first = NULL;
    return taken;
}

#endif
