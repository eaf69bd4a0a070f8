/* The subjects of operations and handles, and their text. */
#include "inspect/subject.h"

#include "base/addr.h"
#include "inspect/line.h"

#include <string.h>

enum { MAX_TEXT = PIER__SUBJECT_SIZE - sizeof "[]:65535", MAX_TEXT_OF_TWO = MAX_TEXT / 2 };

pier__subject pier__subject_of_handle(pier__handle *handle)
{
    const pier__handle_type *type = pier__handle_type_of(handle);
    pier__subject subject = {type->name, handle};
    if (type->describe)
        type->describe(handle, &subject);
    return subject;
}

static pier__subject ask_type(const pier__op *op)
{
    pier__subject subject = {op->type->name, op->handle};
    if (op->type->describe)
        op->type->describe(op, &subject);
    return subject;
}

pier__subject pier__subject_of_op(const pier_loop *loop, const pier__op *op)
{
    pier__subject subject = ask_type(op);
    const char *kind = subject.kind;
    const pier__op *step = pier__op_look_up(loop, subject.step);
    if (step)
        subject = ask_type(step);
    if (subject.handle)
        subject = pier__subject_of_handle(subject.handle);
    subject.kind = kind;
    return subject;
}

static void add_addr(pier__line *line, const pier_addr *addr)
{
    char text[PIER_ADDR_TEXT_SIZE];
    pier__line_add(line, pier_addr_format(addr, text));
}

/* This calls the back end directly, so that a failure does not change pier_loop_os_error(). */
static void add_socket(pier__line *line, pier_loop *loop, const pier__subject *subject)
{
    pier__control call = {.kind = subject->shows_peer ? PIER__GET_PEER : PIER__GET_LOCAL};
    if (loop->backend->type->control(loop->backend, subject->socket, &call) != PIER_OK)
        return;
    pier__addr_unmap(&call.addr);
    add_addr(line, &call.addr);
}

/* An abstract name is shown after "@", up to its first zero byte. */
static void add_local_name(pier__line *line, pier_loop *loop, const pier__endpoint *listener)
{
    pier_local_name name = {0};
    if (loop->system->local->identities->name(&(pier__caller){loop->backend}, listener, false,
                                              &name) != PIER_OK)
        return;
    pier__line_add(line, name.flags & PIER_LOCAL_ABSTRACT ? "@" : "");
    pier__line_add_at_most(line, name.text, MAX_TEXT);
}

static void add_due(pier__line *line, pier_time due, pier_time now)
{
    if (due == PIER_FOREVER) {
        pier__line_add(line, "never due");
    } else if (due <= now) {
        pier__line_add(line, "due now");
    } else {
        pier__line_add(line, "due in ");
        pier__line_add_duration(line, due - now);
    }
}

static void add_text(pier__line *line, const pier__subject *subject)
{
    bool has_other = subject->other && *subject->other;
    bool has_brackets = subject->port && strchr(subject->text, ':');
    pier__line_add(line, has_brackets ? "[" : "");
    pier__line_add_at_most(line, subject->text, has_other ? MAX_TEXT_OF_TWO : MAX_TEXT);
    pier__line_add(line, has_brackets ? "]" : "");
    if (has_other) {
        pier__line_add(line, ", ");
        pier__line_add_at_most(line, subject->other, MAX_TEXT_OF_TWO);
    } else if (subject->port) {
        pier__line_add(line, ":");
        pier__line_add_number(line, subject->port);
    }
}

void pier__subject_format(pier_loop *loop, const pier__subject *subject, pier_time now,
                          char into[PIER__SUBJECT_SIZE])
{
    pier__line line = pier__line_begin(into, PIER__SUBJECT_SIZE);
    if (subject->socket && subject->handle->kind == PIER__KIND_LOCAL_LISTENER) {
        add_local_name(&line, loop, subject->socket);
    } else if (subject->socket) {
        add_socket(&line, loop, subject);
    } else if (subject->addr) {
        add_addr(&line, subject->addr);
    } else if (subject->text) {
        add_text(&line, subject);
    } else if (subject->is_timer) {
        add_due(&line, subject->due, now);
    } else if (subject->process_id) {
        pier__line_add(&line, "process ");
        pier__line_add_number(&line, subject->process_id);
    }
}
