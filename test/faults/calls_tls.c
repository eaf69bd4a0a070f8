/* Wrappers of the OpenSSL calls that allocate for pier-tls. LeakSanitizer detects a leak of their
 * results. */
#include "inject.h"

#include <openssl/err.h>
#include <openssl/rand.h>
#include <openssl/ssl.h>

/* Sets the error that OpenSSL's constructors set when memory runs out. */
static void *out_of_memory(void)
{
    ERR_raise(ERR_LIB_CRYPTO, ERR_R_MALLOC_FAILURE);
    return NULL;
}

WRAP(void *, NULL, MEMORY, CRYPTO_malloc, 3, size_t, const char *, int);
WRAP(void *, NULL, MEMORY, CRYPTO_zalloc, 3, size_t, const char *, int);
WRAP(void *, NULL, MEMORY, CRYPTO_realloc, 4, void *, size_t, const char *, int);
WRAP(char *, NULL, MEMORY, CRYPTO_strdup, 3, const char *, const char *, int);
WRAP(void *, out_of_memory(), MEMORY, BIO_new, 1, const BIO_METHOD *);
WRAP(void *, out_of_memory(), MEMORY, BIO_new_mem_buf, 2, const void *, int);
WRAP(void *, out_of_memory(), MEMORY, BIO_meth_new, 2, int, const char *);
WRAP(void *, out_of_memory(), MEMORY, SSL_CTX_new, 1, const SSL_METHOD *);
WRAP(void *, out_of_memory(), MEMORY, SSL_new, 1, SSL_CTX *);
WRAP(void *, out_of_memory(), MEMORY, SSL_SESSION_dup, 1, const SSL_SESSION *);
WRAP(void *, out_of_memory(), MEMORY, d2i_X509_AUX, 3, X509 **, const unsigned char **, long);
WRAP(void *, out_of_memory(), MEMORY, X509_get_ext_d2i, 4, const X509 *, int, int *, int *);
WRAP(int, out_of_memory() != NULL, MEMORY, X509_STORE_add_cert, 2, X509_STORE *, X509 *);
WRAP(int, out_of_memory() != NULL, MEMORY, SSL_CTX_set_cipher_list, 2, SSL_CTX *, const char *);
WRAP(int, out_of_memory() != NULL, MEMORY, OPENSSL_sk_push, 2, OPENSSL_STACK *, const void *);
WRAP(int, out_of_memory() != NULL, MEMORY, RAND_bytes, 2, unsigned char *, int);
WRAP(int, out_of_memory() != NULL, MEMORY, RAND_priv_bytes, 2, unsigned char *, int);
WRAP(int, NID_undef, MEMORY, OBJ_obj2nid, 1, const ASN1_OBJECT *);
