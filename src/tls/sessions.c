/* Sessions. A resumed handshake checks no certificate and issues a new ticket, so each session
 * carries the time at which the first of the peer's certificates expires, and hands it on.
 *
 * A client's are few enough that looking at each is nothing beside a handshake. */
#include "tls/sessions.h"

#include <string.h>
#include <time.h>

enum { PLACES = 256, DAY = 24 * 60 * 60 };

typedef struct place {
    char *host;
    uint16_t port;
    SSL_SESSION *session;
    uint64_t number; /* in the order that they came; 0 for an empty place */
} place;

/* Only as much of `name` as is used goes into the session. */
typedef struct note {
    int64_t expiry;
    char name[TLSEXT_MAXLEN_host_name];
} note;

struct pier__sessions {
    CRYPTO_RWLOCK *lock;
    uint64_t count;
    place places[PLACES];
};

bool pier__session_limit(SSL_SESSION *session, SSL *ssl, pier_bytes name)
{
    if (SSL_session_reused(ssl))
        return true;
    note made = {INT64_MAX};
    if (name.size > sizeof made.name)
        return false;
    if (name.size > 0)
        memcpy(made.name, name.data, name.size);
    const STACK_OF(X509) *chain = SSL_get0_verified_chain(ssl);
    for (int i = 0; i < sk_X509_num(chain); i++) {
        int days;
        int seconds;
        int64_t end = time(NULL); /* if the date cannot be read, the session is never resumed */
        if (ASN1_TIME_diff(&days, &seconds, NULL, X509_get0_notAfter(sk_X509_value(chain, i))))
            end += (int64_t)days * DAY + seconds;
        made.expiry = end < made.expiry ? end : made.expiry;
    }
    return SSL_SESSION_set1_ticket_appdata(session, &made, offsetof(note, name) + name.size);
}

bool pier__session_is_usable(SSL_SESSION *session, pier_bytes name)
{
    void *data;
    size_t size;
    note kept;
    if (!session || !SSL_SESSION_get0_ticket_appdata(session, &data, &size) ||
        size != offsetof(note, name) + name.size || size > sizeof kept)
        return false;
    memcpy(&kept, data, size);
    return time(NULL) < kept.expiry &&
           (name.size == 0 || memcmp(kept.name, name.data, name.size) == 0);
}

static void clear(place gone)
{
    OPENSSL_free(gone.host);
    SSL_SESSION_free(gone.session);
}

pier__sessions *pier__sessions_new(void)
{
    pier__sessions *made = OPENSSL_zalloc(sizeof *made);
    if (made && (made->lock = CRYPTO_THREAD_lock_new()))
        return made;
    OPENSSL_free(made);
    return NULL;
}

void pier__sessions_free(pier__sessions *sessions)
{
    if (!sessions)
        return;
    for (size_t i = 0; i < PLACES; i++)
        clear(sessions->places[i]);
    CRYPTO_THREAD_lock_free(sessions->lock);
    OPENSSL_free(sessions);
}

/* A copy, since OpenSSL spoils the session of a connection that ends with no shutdown. */
void pier__sessions_keep(pier__sessions *sessions, const char *host, uint16_t port,
                         const SSL_SESSION *session)
{
    place made = {OPENSSL_strdup(host), port, SSL_SESSION_dup(session)};
    if (!made.host || !made.session || !CRYPTO_THREAD_write_lock(sessions->lock)) {
        clear(made);
        return;
    }
    place *oldest = sessions->places;
    for (place *each = oldest; each < sessions->places + PLACES; each++)
        oldest = each->number < oldest->number ? each : oldest;
    place gone = *oldest;
    made.number = ++sessions->count;
    *oldest = made;
    CRYPTO_THREAD_unlock(sessions->lock);
    clear(gone);
}

SSL_SESSION *pier__sessions_take(pier__sessions *sessions, const char *host, uint16_t port)
{
    if (!CRYPTO_THREAD_write_lock(sessions->lock))
        return NULL;
    place none = {0};
    place *newest = &none;
    for (place *each = sessions->places; each < sessions->places + PLACES; each++) {
        if (each->number > newest->number && each->port == port && strcmp(each->host, host) == 0)
            newest = each;
    }
    place taken = *newest;
    *newest = (place){0};
    CRYPTO_THREAD_unlock(sessions->lock);
    SSL_SESSION *session = NULL;
    if (pier__session_is_usable(taken.session, (pier_bytes){0})) {
        session = taken.session;
        taken.session = NULL;
    }
    clear(taken);
    return session;
}
