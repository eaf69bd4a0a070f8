/* Runs an asynchronous hiredis context on a pier loop. It works with hiredis 0.14 and later. */
#ifndef HIREDIS_ADAPTER_H
#define HIREDIS_ADAPTER_H

#include <hiredis/async.h>
#include <pier.h>

/* Call this right after redisAsyncConnect(), and then use only the functions of hiredis. The
 * context keeps the loop running until it is disconnected or freed.
 *
 * If the loop is freed or pier fails, the connection fails: pending commands get a NULL reply, the
 * disconnect callback gets REDIS_ERR, and hiredis frees the context.
 *
 * Returns PIER_INVALID if the context has failed or is already attached, or an error of
 * pier_poller_open(). After an error, the context is unchanged. */
pier_status hiredis_adapter_attach(redisAsyncContext *context, pier_loop *loop);

#endif
