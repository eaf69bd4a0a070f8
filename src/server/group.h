/* The internal interface of a loop group, for servers. Call these functions on the group's home
 * loop. */
#ifndef PIER_SERVER_GROUP_H
#define PIER_SERVER_GROUP_H

#include "loop/op.h"

#include <pier/group.h>

/* A group member: an object on the home loop that uses the group's loops, such as a server. The
 * loops keep running until every member has been removed. */
typedef struct pier__group_member {
    pier__link link;
    /* Makes the member close, because the group is closing. If `force` is true, the member ends its
     * work immediately. Otherwise it lets its work finish. Returns whether the member still had
     * work. It may be called more than once. */
    bool (*close)(struct pier__group_member *member, bool force);
    /* Frees the member after it has been removed. If the group is closing, this call is delayed
     * until the group is freed, because the application cannot tell when a member that the group
     * closes is gone. */
    void (*free)(struct pier__group_member *member);
} pier__group_member;

/* Returns PIER_INVALID if `loop` is not the group's home loop, PIER_CLOSED if the group is closing,
 * and otherwise PIER_OK. */
pier_status pier__group_check(const pier_group *group, const pier_loop *loop);

/* Adds a member, which retains the group's handle. */
void pier__group_add_member(pier_group *group, pier__group_member *member);
/* Removes a member that has closed, and releases the group's handle. The member's `free` is called,
 * now or later. */
void pier__group_remove_member(pier_group *group, pier__group_member *member);

#endif
