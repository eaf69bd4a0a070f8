/* What a server needs of its group. */
#ifndef PIER_SERVER_GROUP_H
#define PIER_SERVER_GROUP_H

#include "loop/op.h"

#include <pier/group.h>

/* Something on the home loop that uses the group's loops, and that they outlive. */
typedef struct pier__member {
    pier__link link;
    /* Has it close, at once or when its work is done. Returns whether work was cut off. */
    bool (*evict)(struct pier__member *member, bool at_once);
    /* Once it has left: at once, or with the group if that is closing, since the user cannot
     * tell when an evicted tenant goes. */
    void (*free)(struct pier__member *member);
} pier__member;

/* PIER_OK if the group is open and `loop` is its home. */
pier_status pier__group_check(const pier_group *group, const pier_loop *loop);

void pier__group_enter(pier_group *group, pier__member *member);
void pier__group_leave(pier_group *group, pier__member *member);

#endif
