/* The pier_tls object. It holds the current settings, which one thread may replace while other
 * threads start connections. */
#include "tls/connection.h"

struct pier_tls {
    CRYPTO_RWLOCK *lock;
    pier__settings *current;
    bool is_server;
};

static pier_status new_tls(const pier_tls_opts *opts, bool is_server, pier_tls **tls)
{
    if (!tls)
        return PIER_INVALID;
    *tls = NULL;
    pier__settings *settings;
    pier_status status = pier__settings_new(opts, is_server, &pier__connection_hooks, &settings);
    if (status != PIER_OK)
        return status;
    pier_tls made = {CRYPTO_THREAD_lock_new(), settings, is_server};
    *tls = made.lock ? OPENSSL_memdup(&made, sizeof made) : NULL;
    if (*tls)
        return PIER_OK;
    CRYPTO_THREAD_lock_free(made.lock);
    pier__settings_release(settings);
    return PIER_NO_MEMORY;
}

pier_status pier_tls_client_new(const pier_tls_opts *opts, pier_tls **tls)
{
    return new_tls(opts, false, tls);
}

pier_status pier_tls_server_new(const pier_tls_opts *opts, pier_tls **tls)
{
    return new_tls(opts, true, tls);
}

pier_status pier_tls_update(pier_tls *tls, const pier_tls_opts *opts)
{
    pier__settings *spare;
    pier_status status =
        tls ? pier__settings_new(opts, tls->is_server, &pier__connection_hooks, &spare)
            : PIER_INVALID;
    if (status != PIER_OK)
        return status;
    if (CRYPTO_THREAD_write_lock(tls->lock)) {
        pier__settings *old = tls->current;
        tls->current = spare;
        spare = old;
        CRYPTO_THREAD_unlock(tls->lock);
    } else {
        status = PIER_OS_ERROR;
    }
    pier__settings_release(spare);
    return status;
}

void pier_tls_free(pier_tls *tls)
{
    if (!tls)
        return;
    pier__settings_release(tls->current);
    CRYPTO_THREAD_lock_free(tls->lock);
    OPENSSL_free(tls);
}

pier__settings *pier__settings_acquire(pier_tls *tls, bool is_server)
{
    if (!tls || tls->is_server != is_server || !CRYPTO_THREAD_read_lock(tls->lock))
        return NULL;
    pier__settings *current = tls->current;
    atomic_fetch_add(&current->references, 1);
    CRYPTO_THREAD_unlock(tls->lock);
    return current;
}
