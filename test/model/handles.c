/* Tracks which handles may be used, and checks that a close's callback is a handle's last. */
#include "model.h"

void *new_handle(handle_kind kind, size_t size, void *real)
{
    REQUIRE(model.handle_count < MAX_HANDLES, "the model has room");
    handle *made = zeroed(size);
    model.handles[model.handle_count++] = made;
    *made = (handle){kind, OPEN, (unsigned)model.handle_count, .real = real};
    model.focus = made;
    note("h%u is new", made->number);
    return made;
}

bool has_room_for(handle_kind kind, size_t most)
{
    size_t count = 0;
    for (size_t i = 0; i < model.handle_count; i++)
        count += model.handles[i]->kind == kind && model.handles[i]->state <= OPEN;
    /* The other half is reserved for handles that pending operations will deliver. */
    return count < most && model.handle_count < MAX_HANDLES / 2;
}

/* A closing handle exists for as long as one of its operations is pending. */
static bool is_usable(const handle *each, handle_kind kind, bool takes_closing)
{
    return each && each->kind == kind &&
           (each->state == OPEN || (takes_closing && each->state > OPEN && each->pending > 0));
}

void *pick_handle(handle_kind kind)
{
    if (is_usable(model.focus, kind, true) && !one_in(3))
        return model.focus;
    bool takes_closing = one_in(8);
    handle *usable[MAX_HANDLES];
    uint32_t count = 0;
    for (size_t i = 0; i < model.handle_count; i++) {
        if (is_usable(model.handles[i], kind, takes_closing))
            usable[count++] = model.handles[i];
    }
    return count ? usable[random_int(count)] : NULL;
}

void mark_closed(handle *closed)
{
    REQUIRE(closed->pending == 0, "a close's callback is the last");
    closed->state = CLOSED;
}

static void check_close(operation *op, const pier_result *result)
{
    (void)result;
    mark_closed(op->subject);
}

static const operation_type close_type = {"close", check_close, .has_no_id = true,
                                          .self_completing = true};
/* A file's close waits for sends from the file, and so depends on the peer. */
static const operation_type file_close_type = {"close", check_close, .has_no_id = true};

operation *new_close(handle *closed)
{
    operation *op = new_operation(closed->kind == OPEN_FILE ? &file_close_type : &close_type, NULL);
    op->subject = closed;
    return op;
}
