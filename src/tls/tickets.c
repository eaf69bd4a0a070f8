/* Session tickets and the rotation of their keys.
 *
 * Anyone who obtains a key can decrypt the TLS 1.2 sessions in its tickets, so a key is kept no
 * longer than necessary. A key encrypts tickets for one session lifetime, and decrypts them for one
 * more. Keys are rotated during handshakes, because settings belong to no loop and so have no
 * timer. */
#include "tls/tickets.h"

#include <openssl/core_names.h>
#include <openssl/rand.h>

#include <string.h>

enum {
    KEY_NAME_SIZE = 16,
    SECRET_SIZE = 32,
    IV_SIZE = 16,
    MAX_LIFETIME = 7 * 24 * 60 * 60, /* in seconds; the limit of RFC 8446 */
};

/* SSL_CTX_get_tlsext_ticket_keys() uses this layout too. */
typedef struct secrets {
    uint8_t name[KEY_NAME_SIZE];
    uint8_t for_mac[SECRET_SIZE];
    uint8_t for_cipher[SECRET_SIZE];
} secrets;

typedef struct key {
    secrets secrets;
    pier_time made_at;
    bool exists;
} key;

struct pier__ticket_keys {
    CRYPTO_RWLOCK *lock;
    key current, previous;
    /* OpenSSL's own keys, kept only to detect that the application has replaced them. */
    secrets built_in;
};

static pier_time lifetime_of(const SSL_CTX *ssl_ctx)
{
    long seconds = SSL_CTX_get_timeout(ssl_ctx);
    return (seconds > 0 && seconds < MAX_LIFETIME ? seconds : MAX_LIFETIME) * PIER_SECOND;
}

/* The caller holds the lock. Returns false if a key could not be generated. */
static bool rotate(pier__ticket_keys *keys, pier_time now, pier_time lifetime)
{
    if (!keys->current.exists || now - keys->current.made_at >= lifetime) {
        keys->previous = keys->current;
        keys->current.made_at = now;
        keys->current.exists =
            RAND_priv_bytes((uint8_t *)&keys->current.secrets, sizeof(secrets)) == 1;
    }
    if (now - keys->previous.made_at >= 2 * lifetime)
        OPENSSL_cleanse(&keys->previous, sizeof keys->previous);
    return keys->current.exists;
}

static bool is_named(const key *candidate, const uint8_t *name)
{
    return candidate->exists && memcmp(candidate->secrets.name, name, KEY_NAME_SIZE) == 0;
}

/* Copies the key that has this name, or the current key if `name` is NULL. Returns false if there
 * is no such key. */
static bool find_key(const pier__connection *connection, const uint8_t *name, secrets *found)
{
    pier__ticket_keys *keys = connection->settings->ticket_keys;
    if (!CRYPTO_THREAD_write_lock(keys->lock))
        return false;
    bool is_found = rotate(keys, connection->began_at, lifetime_of(connection->settings->ssl_ctx));
    if (!name || is_named(&keys->current, name))
        *found = keys->current.secrets;
    else if (is_named(&keys->previous, name))
        *found = keys->previous.secrets;
    else
        is_found = false;
    CRYPTO_THREAD_unlock(keys->lock);
    return is_found;
}

static bool use_key(const secrets *with, const uint8_t *iv, EVP_CIPHER_CTX *cipher,
                    EVP_MAC_CTX *mac, int issues)
{
    char digest[] = "SHA256";
    const OSSL_PARAM parameters[] = {
        OSSL_PARAM_construct_utf8_string(OSSL_MAC_PARAM_DIGEST, digest, 0),
        OSSL_PARAM_construct_end()};
    return EVP_MAC_init(mac, with->for_mac, SECRET_SIZE, parameters) &&
           EVP_CipherInit_ex(cipher, EVP_aes_256_cbc(), NULL, with->for_cipher, iv, issues);
}

/* The callback for SSL_CTX_set_tlsext_ticket_key_evp_cb(). A TLS 1.3 client uses each ticket only
 * once, so its ticket is always renewed. */
static int on_ticket_key(SSL *ssl, unsigned char *name, unsigned char *iv, EVP_CIPHER_CTX *cipher,
                         EVP_MAC_CTX *mac, int issues)
{
    enum { FAILED = -1, UNKNOWN, READY, READY_AND_RENEW };
    secrets found;
    bool is_found = find_key(SSL_get_app_data(ssl), issues ? NULL : name, &found);
    if (is_found && issues)
        memcpy(name, found.name, KEY_NAME_SIZE);
    bool is_ready = is_found && (!issues || RAND_bytes(iv, IV_SIZE) == 1) &&
                    use_key(&found, iv, cipher, mac, issues);
    OPENSSL_cleanse(&found, sizeof found);
    if (!is_ready)
        return is_found || issues ? FAILED : UNKNOWN;
    return !issues && SSL_version(ssl) == TLS1_3_VERSION ? READY_AND_RENEW : READY;
}

/* Returns what a session is bound to: the SNI name, or, if there is none, the local address that
 * selected the identity. */
static pier_bytes name_or_address(const SSL *ssl, pier_bytes name)
{
    const char *address = ((const pier__connection *)SSL_get_app_data(ssl))->host;
    return name.size == 0 && address ? (pier_bytes){address, strlen(address)} : name;
}

static int on_ticket_issue(SSL *ssl, void *unused)
{
    (void)unused;
    const char *name = SSL_get_servername(ssl, TLSEXT_NAMETYPE_host_name);
    return pier__session_set_limits(
        SSL_get0_session(ssl), ssl,
        name_or_address(ssl, (pier_bytes){name, name ? strlen(name) : 0}));
}

/* OpenSSL checks a ticket before it parses the SNI extension, so this reads the name directly from
 * the ClientHello. The extension is a list of one name. If it is anything else, OpenSSL fails the
 * handshake later. */
static pier_bytes name_in_hello(SSL *ssl)
{
    enum { BEFORE_NAME = 5 }; /* the list's length, the name's type and the name's length */
    const unsigned char *extension;
    size_t size;
    if (!SSL_client_hello_get0_ext(ssl, TLSEXT_TYPE_server_name, &extension, &size) ||
        size <= BEFORE_NAME)
        return (pier_bytes){0};
    return (pier_bytes){extension + BEFORE_NAME, size - BEFORE_NAME};
}

static SSL_TICKET_RETURN on_ticket_decrypted(SSL *ssl, SSL_SESSION *session,
                                             const unsigned char *name, size_t name_size,
                                             SSL_TICKET_STATUS status, void *unused)
{
    (void)name, (void)name_size, (void)unused;
    if (!pier__session_is_usable(session, name_or_address(ssl, name_in_hello(ssl))))
        return SSL_TICKET_RETURN_IGNORE_RENEW;
    return status == SSL_TICKET_SUCCESS ? SSL_TICKET_RETURN_USE : SSL_TICKET_RETURN_USE_RENEW;
}

pier_status pier__tickets_set_up(SSL_CTX *ssl_ctx, pier__ticket_keys **keys)
{
    static const uint8_t purpose[] = "pier";
    pier__ticket_keys *made = *keys = OPENSSL_zalloc(sizeof *made);
    bool is_set_up =
        made && (made->lock = CRYPTO_THREAD_lock_new()) &&
        SSL_CTX_get_tlsext_ticket_keys(ssl_ctx, &made->built_in, sizeof made->built_in) &&
        SSL_CTX_set_session_id_context(ssl_ctx, purpose, sizeof purpose) &&
        SSL_CTX_set_session_ticket_cb(ssl_ctx, on_ticket_issue, on_ticket_decrypted, NULL) &&
        SSL_CTX_set_tlsext_ticket_key_evp_cb(ssl_ctx, on_ticket_key);
    return is_set_up ? PIER_OK : PIER_NO_MEMORY;
}

pier_status pier__tickets_use_custom_keys(SSL_CTX *ssl_ctx, pier__ticket_keys *keys)
{
    secrets now;
    bool is_done = SSL_CTX_get_tlsext_ticket_keys(ssl_ctx, &now, sizeof now) &&
                   (memcmp(&now, &keys->built_in, sizeof now) == 0 ||
                    SSL_CTX_set_tlsext_ticket_key_evp_cb(ssl_ctx, NULL));
    OPENSSL_cleanse(&now, sizeof now);
    return is_done ? PIER_OK : PIER_OS_ERROR;
}

void pier__ticket_keys_free(pier__ticket_keys *keys)
{
    if (!keys)
        return;
    CRYPTO_THREAD_lock_free(keys->lock);
    OPENSSL_clear_free(keys, sizeof *keys);
}
