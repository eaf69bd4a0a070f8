/* The process-wide registry of the streams that hold a terminal in raw mode. The current mode is
 * always read from the terminal, because any other program can change it. The registry records only
 * the mode to restore, and the streams that still need raw mode (the holders). */
#include "stream/terminal.h"

#include "base/splay.h"
#include "loop/request.h"

#include <stdlib.h>

/* The system's terminal functions, set when any stream first changes a mode. Their lock guards
 * `holders`. */
static const pier__terminal_calls *_Atomic calls;

static struct {
    pier__splay tree; /* sorted by terminal id */
    bool releases_at_exit;
} holders;

/* Orders a terminal's id before all of that terminal's holders, so that a seek finds the first
 * holder. */
static int by_id(const void *id, const pier__link *node)
{
    const pier__terminal *holder = PIER__CONST_CONTAINER_OF(node, pier__terminal, link);
    return *(const uint64_t *)id <= holder->id ? -1 : 1;
}

static int compare(const void *holder, const pier__link *node)
{
    const pier__terminal *one = holder;
    const pier__terminal *other = PIER__CONST_CONTAINER_OF(node, pier__terminal, link);
    int order = pier__compare_numbers(one->id, other->id);
    return order ? order : pier__compare_numbers((uintptr_t)one, (uintptr_t)other);
}

static pier__terminal *holder_at(pier__link *link)
{
    return link ? PIER__CONTAINER_OF(link, pier__terminal, link) : NULL;
}

/* Returns NULL if the terminal has no holder. */
static pier__terminal *any_holder_of(uint64_t id)
{
    pier__terminal *found = holder_at(pier__splay_seek(&holders.tree, by_id, &id));
    return found && found->id == id ? found : NULL;
}

static void remove_holder(pier__terminal *holder)
{
    pier__splay_remove(&holders.tree, compare, holder);
    holder->holds_raw = false;
}

/* Locks the registry. In the child of a fork(), this also removes the inherited holders, because
 * only the parent must restore the modes that it has set. */
static void lock(void)
{
    bool has_forked = calls->lock();
    while (has_forked && !pier__splay_empty(&holders.tree))
        remove_holder(holder_at(holders.tree.root));
}

static void release(pier__terminal *holder)
{
    remove_holder(holder);
    if (!any_holder_of(holder->id))
        calls->restore(&(pier__caller){0}, holder->stream, &holder->saved);
}

/* Releases the holders that belong to `loop`, or all holders if `loop` is NULL. */
static void release_all_of(const pier_loop *loop)
{
    for (pier__terminal *each = holder_at(pier__splay_first(&holders.tree)); each;) {
        if (!loop || each->loop == loop)
            release(each);
        each = holder_at(pier__splay_after(&holders.tree, compare, each));
    }
}

/* A later exit handler may turn raw mode on again. This handler is then registered again. */
static void release_at_exit(void)
{
    lock();
    release_all_of(NULL);
    holders.releases_at_exit = false;
    calls->unlock();
}

/* Replaces each saved mode that is not cooked with `mode`. Another program had set such a mode, and
 * that program has since restored the terminal. */
static void replace_uncooked(uint64_t id, const pier__terminal_mode *mode)
{
    for (pier__terminal *each = any_holder_of(id); each && each->id == id;) {
        if (!each->saved.is_cooked)
            each->saved = *mode;
        each = holder_at(pier__splay_after(&holders.tree, compare, each));
    }
}

static pier_status enter_raw(pier__caller *caller, pier__terminal *terminal)
{
    if (!holders.releases_at_exit && atexit(release_at_exit) != 0)
        return PIER_NO_MEMORY;
    holders.releases_at_exit = true;

    pier__terminal_mode before;
    pier_status status = calls->make_raw(caller, terminal->stream, &before);
    if (status == PIER_OK && before.is_cooked)
        replace_uncooked(terminal->id, &before);
    if (status != PIER_OK || terminal->holds_raw)
        return status;
    const pier__terminal *other = any_holder_of(terminal->id);
    terminal->saved = other ? other->saved : before;
    terminal->holds_raw = true;
    pier__splay_add(&holders.tree, compare, terminal, &terminal->link);
    return PIER_OK;
}

/* If another program had made the terminal raw, no saved mode would end raw mode. This function
 * then sets a cooked mode instead. */
static pier_status leave_raw(pier__caller *caller, const pier__terminal *terminal)
{
    pier__terminal *holder = any_holder_of(terminal->id);
    pier_status status = holder && !holder->saved.is_raw
                             ? calls->restore(caller, terminal->stream, &holder->saved)
                             : calls->make_cooked(caller, terminal->stream);
    for (; holder && status == PIER_OK; holder = any_holder_of(terminal->id))
        remove_holder(holder);
    return status;
}

static pier_status change_mode(pier__caller *caller, pier__terminal *terminal, bool raw)
{
    pier_status status = PIER_OK;
    if (!terminal->id)
        status = calls->identify(caller, terminal->stream, &terminal->id);
    if (status == PIER_OK && terminal->id && raw && calls->await_foreground)
        status = calls->await_foreground(caller, terminal->stream);
    if (status != PIER_OK || !terminal->id)
        return status;
    lock();
    status = raw ? enter_raw(caller, terminal) : leave_raw(caller, terminal);
    calls->unlock();
    return status;
}

/* Restores the modes immediately, because the process may exit before the streams of a loop that is
 * being freed have closed. */
static void on_loop_free(const pier_loop *loop)
{
    lock();
    release_all_of(loop);
    calls->unlock();
}

pier_status pier__terminal_set_raw(pier__terminal *terminal, bool raw)
{
    pier_loop *loop = terminal->loop;
    pier__caller caller = {loop->backend};
    calls = loop->system->natives->terminals;
    loop->on_free_requested = on_loop_free;
    return pier__save_os_error(loop, &caller, change_mode(&caller, terminal, raw));
}

void pier__terminal_release(pier__terminal *terminal)
{
    if (!terminal->id)
        return;
    lock();
    if (terminal->holds_raw)
        release(terminal);
    calls->unlock();
}
