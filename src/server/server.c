/* The server handle: starting, closing, and graceful shutdown. worker.c accepts and serves
 * the connections. */
#include "server/server.h"

#include "base/memory.h"
#include "base/opts.h"
#include "loop/fork.h"
#include "loop/request.h"
#include "net/listener.h"
#include "server/graceful_close.h"

#include <pier/scope.h>

static size_t size_for(size_t worker_count)
{
    return sizeof(pier_server) + worker_count * sizeof(pier__worker);
}

static pier_server *server_of(pier__handle *handle)
{
    return PIER__CONTAINER_OF(handle, pier_server, handle);
}

/* Advances the server to `phase`, unless it is already in a later phase, and notifies all workers.
 * Returns whether the server still had connections. */
static bool enter_phase(pier_server *server, pier__server_phase phase)
{
    pier__mutex_lock(&server->lock);
    bool has_connections = server->stats.connections > 0;
    server->phase = phase > server->phase ? phase : server->phase;
    for (size_t i = 0; i < server->worker_count; i++)
        pier__worker_notify(&server->workers[i]);
    pier__mutex_unlock(&server->lock);

    /* Close this loop's listener immediately. If the loop is being freed, the loop would otherwise
     * close the listener itself. */
    pier__worker_stop_listening(&server->workers[0]);
    pier__op *keep_alive_op = server->keep_alive_op;
    server->keep_alive_op = NULL;
    if (keep_alive_op)
        pier__op_complete(server->handle.loop, keep_alive_op, PIER_OK, 0);
    return has_connections;
}

static bool force_close(pier__handle *handle)
{
    return enter_phase(server_of(handle), PIER__FORCE_CLOSING);
}

static void abort_server(pier__handle *handle)
{
    force_close(handle);
}

static bool close_member(pier__group_member *member, bool force)
{
    pier_server *server = PIER__CONTAINER_OF(member, pier_server, member);
    pier__handle_close_when_idle(&server->handle, NULL, NULL);
    if (force)
        pier__graceful_close_abort(&server->handle);
    return enter_phase(server, force ? PIER__FORCE_CLOSING : PIER__DRAINING);
}

static void close_server(pier__handle *handle)
{
    pier_server *server = server_of(handle);
    pier__mutex_lock(&server->lock);
    server->close_waits--;
    pier__worker_notify(&server->workers[0]);
    pier__mutex_unlock(&server->lock);
}

static void free_memory(pier_server *server)
{
    pier__mutex_destroy(&server->lock);
    pier__deallocate(&server->handle.loop->allocator, server, size_for(server->worker_count));
}

static void free_server(pier__handle *handle)
{
    pier_server *server = server_of(handle);
    if (server->group)
        pier__group_remove_member(server->group, &server->member);
    else
        free_memory(server);
}

static void free_member(pier__group_member *member)
{
    free_memory(PIER__CONTAINER_OF(member, pier_server, member));
}

static void ignore_interrupt(pier_loop *loop, pier__op *op)
{
    (void)loop;
    (void)op;
}

static void close_after_fork(pier__handle *handle)
{
    pier_server *server = server_of(handle);
    for (size_t i = 0; i < server->worker_count; i++) {
        const pier__worker *worker = &server->workers[i];
        if (worker->listen_state == PIER__LISTEN_BOUND)
            pier__endpoint_close_after_fork(handle->loop, &worker->socket);
        else if (worker->listen_state == PIER__LISTEN_OPEN)
            pier_listener_close(worker->listener, NULL, NULL);
    }
}

static void describe(pier__handle *handle, pier__subject *subject)
{
    const pier_server *server = server_of(handle);
    subject->addr = server->addr.family ? &server->addr : NULL;
    subject->text = server->addr.family ? NULL : "local socket";
    subject->function = (pier_function *)server->handler;
    subject->argument = server->user;
}

static const pier__handle_type server_type = {
    abort_server,           close_server,     free_server,         close_after_fork,
    .cannot_be_kept = true, .name = "server", .describe = describe};
static const pier__op_type keep_alive_type = {.interrupt = ignore_interrupt, .name = "serve"};

static pier_status read_opts(const pier_loop *loop, pier_server_opts *opts,
                             const pier_server_opts *user_opts)
{
    pier_status status = pier__opts_read(opts, sizeof *opts, user_opts);
    if (status == PIER_OK)
        status = pier__check_flags(opts->flags, PIER_SERVE_EVERY_LOOP);
    if (status != PIER_OK || !opts->group)
        return status;
    if ((opts->flags & PIER_SERVE_EVERY_LOOP) && !loop->backend->shares_listeners)
        return PIER_UNSUPPORTED;
    return pier__group_check(opts->group, loop);
}

static pier_server *new_server(pier_loop *loop, const pier_server_opts *opts)
{
    size_t count = 1 + pier_group_size(opts->group);
    pier_server *server = pier__allocate_zeroed(&loop->allocator, size_for(count));
    if (!server || !pier__mutex_init(&server->lock)) {
        pier__deallocate(&loop->allocator, server, size_for(count));
        return NULL;
    }
    server->handle = (pier__handle){.type = &server_type, loop};
    server->group = opts->group;
    server->member = (pier__group_member){.close = close_member, .free = free_member};
    server->limit = opts->limit ? opts->limit : UINT64_MAX;
    server->shares_listener = opts->group && (opts->flags & PIER_SERVE_EVERY_LOOP);
    server->worker_count = server->close_waits = count;
    for (size_t i = 0; i < count; i++)
        pier__worker_init(&server->workers[i], server,
                          i ? pier_group_loop(opts->group, i - 1) : loop);
    return server;
}

/* Gives each of the group's workers a socket that shares the listener. This is not left to their
 * threads, so that any failure is known before a connection is served. */
static pier_status share_listener(pier_server *server, pier_listener *listener)
{
    pier_loop *loop = server->handle.loop;
    pier__worker *workers = server->workers;
    pier__control share = {PIER__SHARE_LISTENER, .listener = &listener->base.large.endpoint};
    for (size_t i = 1; i < server->worker_count; i++) {
        pier_status status = pier__control_run(loop, &workers[i].socket, &share);
        if (status != PIER_OK) {
            while (--i > 0)
                pier__control_do(loop, &workers[i].socket, PIER__DISCARD);
            return status;
        }
        workers[i].listen_state = PIER__LISTEN_BOUND;
    }
    return PIER_OK;
}

/* The steps that can fail. They leave the listener unchanged. */
static pier_status prepare(pier_server *server, pier_listener *listener)
{
    server->listener_kind = listener->base.handle.kind;
    server->is_adopted_tcp = listener->is_adopted_tcp;
    pier_status status = server->listener_kind == PIER__KIND_TCP_LISTENER
                             ? pier_listener_addr(listener, &server->addr)
                             : PIER_OK;
    if (status == PIER_OK)
        status =
            pier__op_new_on(&server->handle, &keep_alive_type, NULL, NULL, &server->keep_alive_op);
    if (status != PIER_OK || !server->shares_listener)
        return status;
    status = share_listener(server, listener);
    return status == PIER_OK
               ? status
               : (pier_status)pier__op_refuse(server->handle.loop, server->keep_alive_op, status);
}

static void start(pier_server *server, pier_listener *listener)
{
    pier__handle_open(&server->handle);
    /* This also puts the listener after the server in the loop's list, so that a loop that is being
     * freed closes the server first. */
    server->workers[0].listener = pier_disown(listener);
    server->workers[0].listen_state = PIER__LISTEN_OPEN;
    listener->base.handle.is_inner = true;
    if (server->group)
        pier__group_add_member(server->group, &server->member);
    pier__mutex_lock(&server->lock);
    for (size_t i = 0; i < server->worker_count; i++)
        pier__worker_notify(&server->workers[i]);
    pier__mutex_unlock(&server->lock);
}

static pier_status serve(pier_listener *listener, const pier_server_opts *opts,
                         pier_handler *handler, void *user, pier_server **server)
{
    pier_server *created = new_server(listener->base.handle.loop, opts);
    if (!created)
        return PIER_NO_MEMORY;
    created->handler = handler;
    created->user = user;
    pier_status status = prepare(created, listener);
    if (status != PIER_OK) {
        free_memory(created);
        return status;
    }
    *server = created; /* set before any handler can run */
    start(created, listener);
    return PIER_OK;
}

pier_status pier_serve_listener(pier_listener *listener, const pier_server_opts *opts,
                                pier_handler *handler, void *user, pier_server **server)
{
    if (server)
        *server = NULL;
    pier_server_opts chosen;
    pier_status status = pier__queued_handle_check(listener, handler && server);
    if (status == PIER_OK)
        status = read_opts(listener->base.handle.loop, &chosen, opts);
    if (status != PIER_OK)
        return status;
    if (chosen.tcp || listener->base.handle.is_inner)
        return PIER_INVALID;
    return pier__op_queue_first(&listener->base.queue)
               ? PIER_BUSY
               : serve(listener, &chosen, handler, user, server);
}

pier_status pier_serve(pier_loop *loop, const char *host, uint16_t port,
                       const pier_server_opts *opts, pier_handler *handler, void *user,
                       pier_server **server)
{
    if (server)
        *server = NULL;
    pier_server_opts chosen;
    pier_listener *listener;
    pier_status status = loop && handler && server ? read_opts(loop, &chosen, opts) : PIER_INVALID;
    if (status == PIER_OK)
        status = pier_listen(loop, host, port, chosen.tcp, &listener);
    if (status != PIER_OK)
        return status;
    status = serve(listener, &chosen, handler, user, server);
    if (status != PIER_OK) { /* not a close, so that nothing is left when this function returns */
        pier__queued_handle_discard(&listener->base);
        pier__handle_unregister(&listener->base.handle);
        pier__pooled_free(listener);
    }
    return status;
}

pier_status pier_server_addr(const pier_server *server, pier_addr *addr)
{
    if (!server || !addr || !server->addr.family)
        return PIER_INVALID;
    *addr = server->addr;
    return PIER_OK;
}

pier_status pier_server_get_stats(pier_server *server, pier_server_stats *stats)
{
    if (!server)
        return PIER_INVALID;
    pier__mutex_lock(&server->lock);
    pier_status status = pier__stats_write(stats, &server->stats, sizeof server->stats);
    pier__mutex_unlock(&server->lock);
    return status;
}

pier_status pier_server_close(pier_server *server, pier_cb *cb, void *user)
{
    return pier__handle_close(server, cb, user);
}

pier_op pier_server_shutdown(pier_server *server, pier_cb *cb, void *user)
{
    pier_op id =
        server ? pier__graceful_close(&server->handle, "server_shutdown", force_close, cb, user)
               : PIER_INVALID;
    if (id > 0)
        enter_phase(server, PIER__DRAINING);
    return id;
}
