/* What a server needs of its group. */
#ifndef PIER_SERVER_GROUP_H
#define PIER_SERVER_GROUP_H

#include "loop/op.h"

#include <pier/group.h>

/* Something on the home loop that uses the group's loops, and that they outlive. */
typedef struct pier__group_member {
    pier__link link;
    /* Has it close, at once or when its work is done. Returns whether work was cut off. */
    bool (*close)(struct pier__group_member *member, bool force);
    /* Once it has left: at once, or with the group if that is closing, since the user cannot
     * tell when an evicted tenant goes. */
    void (*free)(struct pier__group_member *member);
} pier__group_member;

/* PIER_OK if the group is open and `loop` is its home. */
pier_status pier__group_check(const pier_group *group, const pier_loop *loop);

void pier__group_add_member(pier_group *group, pier__group_member *member);
void pier__group_remove_member(pier_group *group, pier__group_member *member);

#endif
