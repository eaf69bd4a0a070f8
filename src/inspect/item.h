/* Filling a pier_item. The item has its own copies of its strings, so that it stays valid whatever
 * its receiver does to the loop. */
#ifndef PIER_INSPECT_ITEM_H
#define PIER_INSPECT_ITEM_H

#include "inspect/subject.h"
#include "loop/scope.h"

enum { PIER__MAX_SCOPE_NAME = 64 };

typedef struct pier__item {
    pier_item shown;
    char subject[PIER__SUBJECT_SIZE];
    char scope_name[PIER__MAX_SCOPE_NAME + 2];
} pier__item;

/* Begins an item that has no id, handle, subject, scope, age, deadline or callback. */
void pier__item_init(pier__item *item, uint32_t type, const char *kind, pier_time now);

/* Points the item at its own strings, after it has been copied. */
void pier__item_relocate(pier__item *item);

/* Sets the handle, the function and the text of the subject. It does not change the kind. */
void pier__item_set_subject(pier__item *item, pier_loop *loop, const pier__subject *subject);

/* `scope` may be NULL. */
void pier__item_set_scope(pier__item *item, const pier_scope *scope);

/* Sets the id, the age and the application's callback of an operation. */
void pier__item_set_op(pier__item *item, const pier_loop *loop, const pier__op *op);

/* Fills the whole item from a handle, except for the flags and the owner of an open handle. */
void pier__item_of_handle(pier__item *item, uint32_t type, pier__handle *handle, pier_time now);

/* Returns the scope of which an operation is a member, or NULL. */
static inline pier_scope *pier__scope_around(const pier_loop *loop, const pier__op *op)
{
    return loop->ops.extension_size ? pier__op_extension_of(loop, op)->scope : NULL;
}

#endif
