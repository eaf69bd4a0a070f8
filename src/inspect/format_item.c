/* pier_format_item(): one line for an item of a listing, or for a slow callback. */
#include "inspect/line.h"

#include <pier/inspect.h>

/* A whole id has ten or more digits, which are hard to compare by eye. */
static void add_id(pier__line *line, pier_op id)
{
    pier__line_add_number(line, id & UINT32_MAX);
    pier__line_add(line, ".");
    pier__line_add_number(line, id >> 32);
}

static void add_between(pier__line *line, const char *before, const char *text, const char *after)
{
    if (!text || !*text)
        return;
    pier__line_add(line, before);
    pier__line_add(line, text);
    pier__line_add(line, after);
}

static void add_heading(pier__line *line, const pier_item *item)
{
    pier__line_add(line, item->type == PIER_ITEM_CLOSING ? "closing " : "");
    pier__line_add(line, item->type == PIER_ITEM_LINGERING ? "lingering " : "");
    add_between(line, "", item->kind, "");
    if (item->id > 0) {
        pier__line_add(line, " ");
        add_id(line, item->id);
    }
    add_between(line, " [", item->subject, "]");
}

static void add_scope(pier__line *line, const pier_item *item)
{
    if (item->scope <= 0)
        return;
    if (item->flags & PIER_ITEM_AWAITED)
        pier__line_add(line, ", awaited by ");
    else
        pier__line_add(line, item->id > 0 ? ", in " : ", owned by ");
    add_id(line, item->scope);
    add_between(line, " \"", item->scope_name, "\"");
}

static void add_time(pier__line *line, const char *label, pier_time duration)
{
    if (duration < 0)
        return;
    pier__line_add(line, label);
    pier__line_add_duration(line, duration);
}

static void add_deadline(pier__line *line, const char *label, pier_time deadline, pier_time now)
{
    if (deadline != PIER_FOREVER)
        add_time(line, label, deadline > now ? deadline - now : 0);
}

static void add_pointer(pier__line *line, const char *label, uintptr_t pointer)
{
    if (!pointer)
        return;
    pier__line_add(line, label);
    pier__line_add_hex(line, pointer);
}

char *pier_format_item(const pier_item *item, char *into, size_t size)
{
    pier__line line = pier__line_begin(into, size);
    if (!item) {
        pier__line_add(&line, "no item");
        return into;
    }
    add_heading(&line, item);
    add_time(&line, ", ran for ", item->duration);
    add_scope(&line, item);
    add_time(&line, ", age ", item->age);
    add_deadline(&line, ", deadline in ", item->deadline, item->now);
    if (item->effective_deadline < item->deadline)
        add_deadline(&line, ", scope's deadline in ", item->effective_deadline, item->now);
    pier__line_add(&line, item->flags & PIER_ITEM_INTERRUPTED ? ", interrupted" : "");
    pier__line_add(&line, item->flags & PIER_ITEM_COMPLETE ? ", complete" : "");
    add_pointer(&line, ", handle ", (uintptr_t)item->handle);
    add_pointer(&line, ", function ", (uintptr_t)item->function);
    add_pointer(&line, ", callback ", (uintptr_t)item->callback);
    pier__line_add(&line, item->flags & PIER_ITEM_KEEPS_RUNNING ? ", keeps the loop running" : "");
    return into;
}
