/* Filling a pier_item from an operation or a handle. */
#include "inspect/item.h"

#include "inspect/line.h"
#include "loop/handle_ages.h"
#include "loop/run.h"

void pier__item_relocate(pier__item *item)
{
    item->shown.subject = item->subject;
    item->shown.scope_name = item->scope_name;
}

void pier__item_init(pier__item *item, uint32_t type, const char *kind, pier_time now)
{
    item->shown = (pier_item){.type = type,
                              .kind = kind,
                              .now = now,
                              .age = PIER_UNKNOWN_TIME,
                              .deadline = PIER_FOREVER,
                              .effective_deadline = PIER_FOREVER,
                              .duration = PIER_UNKNOWN_TIME};
    *item->subject = *item->scope_name = '\0';
    pier__item_relocate(item);
}

void pier__item_set_subject(pier__item *item, pier_loop *loop, const pier__subject *subject)
{
    item->shown.handle = subject->handle;
    item->shown.function = subject->function;
    item->shown.argument = subject->argument;
    pier__subject_format(loop, subject, item->shown.now, item->subject);
}

void pier__item_set_scope(pier__item *item, const pier_scope *scope)
{
    pier__line name = pier__line_begin(item->scope_name, sizeof item->scope_name);
    item->shown.scope = pier_scope_id(scope);
    if (scope && scope->name)
        pier__line_add_at_most(&name, scope->name, PIER__MAX_SCOPE_NAME);
}

static void set_age(pier__item *item, const pier_time *since)
{
    if (since)
        item->shown.age = item->shown.now > *since ? item->shown.now - *since : 0;
}

/* A scope and pier_loop_run_until() each replace the callback, in either order. */
static void set_callback(pier_item *item, const pier_loop *loop, const pier__op *op)
{
    item->callback = op->cb;
    item->user = op->user;
    pier__goal_unwrap(&item->callback, &item->user);
    if (pier__scope_around(loop, op)) {
        const pier__op_extension *member = pier__op_extension_of(loop, op);
        item->callback = member->cb;
        item->user = member->user;
        pier__goal_unwrap(&item->callback, &item->user);
    }
}

void pier__item_set_op(pier__item *item, const pier_loop *loop, const pier__op *op)
{
    item->shown.id = pier__op_id(op);
    set_age(item, loop->records_ages ? pier__op_start_time(loop, op) : NULL);
    set_callback(&item->shown, loop, op);
}

void pier__item_of_handle(pier__item *item, uint32_t type, pier__handle *handle, pier_time now)
{
    pier__subject subject = pier__subject_of_handle(handle);
    pier__item_init(item, type, subject.kind, now);
    pier__item_set_subject(item, handle->loop, &subject);
    set_age(item, pier__handle_opened_at(handle->loop, handle));
    if (handle->is_closed_by_owner) {
        pier__item_set_scope(item, handle->user);
    } else if (handle->closing && !handle->is_inner) {
        item->shown.callback = handle->cb;
        item->shown.user = handle->user;
    }
}
