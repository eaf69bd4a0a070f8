/* Keeping OpenSSL 3 from freeing its global state in exit(), under threads that still use it. Only
 * the first call that starts OpenSSL in a process can ask for that. */
#include "tls/openssl_init.h"

#include <openssl/crypto.h>

#include <stdlib.h>

bool pier__init_openssl(void)
{
    return OPENSSL_init_crypto(OPENSSL_INIT_NO_ATEXIT, NULL);
}

/* Windows needs nothing more: it ends the other threads before a DLL's exit handlers run. */
#ifndef _WIN32

static void *allocate(size_t size, const char *file, int line)
{
    (void)file, (void)line;
    return malloc(size);
}

static void *resize(void *block, size_t size, const char *file, int line)
{
    (void)file, (void)line;
    return realloc(block, size);
}

static void release(void *block, const char *file, int line)
{
    (void)file, (void)line;
    free(block);
}

/* A program may use OpenSSL before it makes a pier_tls, so pier starts OpenSSL before main().
 *
 * OpenSSL refuses CRYPTO_set_mem_functions() once its default allocator has been used. So that
 * main() can still call that, the few blocks of the start come from malloc() directly. A failure
 * here shows again in the first pier_tls. */
__attribute__((constructor)) static void init_before_main(void)
{
    CRYPTO_malloc_fn usual_allocate;
    CRYPTO_realloc_fn usual_resize;
    CRYPTO_free_fn usual_release;
    CRYPTO_get_mem_functions(&usual_allocate, &usual_resize, &usual_release);
    bool is_replaced =
        usual_allocate == CRYPTO_malloc && CRYPTO_set_mem_functions(allocate, resize, release);
    (void)pier__init_openssl();
    if (is_replaced)
        (void)CRYPTO_set_mem_functions(usual_allocate, usual_resize, usual_release);
}

#endif
