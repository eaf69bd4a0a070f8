/* Certificates and keys that are made on the spot. They last until the test ends. */
#ifndef TEST_CERTIFICATES_H
#define TEST_CERTIFICATES_H

#include "layers.h"

#include <openssl/types.h>

#include <time.h>

/* The group set-up of a topic that uses TLS. */
int set_up_for_tls(void **state);
/* The same for one that also uses the system's trust. */
int set_up_for_system_trust(void **state);

typedef struct certificate_spec {
    const char *subject; /* the common name */
    /* As in "DNS:localhost,IP:127.0.0.1". Without any it is an authority, unless it `is_leaf`. */
    const char *names;
    bool is_leaf;
    const pier_identity *issuer; /* default: itself */
    long begins_in_days;         /* from yesterday; it is valid for 10 */
    unsigned rsa_bits;           /* default: P-256 */
    const char *password;
    const char *constraints;     /* as in "permitted;DNS:a.test" */
    time_t ends_at;              /* instead of after 10 days */
    const pier_identity *key_of; /* instead of a new key, as for cross-signing */
    const char *earlier_subject; /* a further common name, before `subject` */
    bool is_subject_wide;        /* in UTF-16, as some of Windows' tools write it */
} certificate_spec;

/* Its `certificate` is followed by the issuer's, unless that is a root. */
pier_identity issue(certificate_spec wanted);
#define ISSUE(...) issue((certificate_spec){__VA_ARGS__})

/* Frees `bio`. */
pier_pem pem_from(BIO *bio);

/* These last until the loop has been freed. */
pier_tls *new_client(pier_tls_opts opts);
pier_tls *new_server(pier_tls_opts opts);
#define CLIENT(...) new_client((pier_tls_opts){__VA_ARGS__})
#define SERVER(...) new_server((pier_tls_opts){__VA_ARGS__})
#define AS(identity) .identities = (identity), .identity_count = 1

extern const uint32_t versions[2];
#define IN_EACH_VERSION(version)                                                                   \
    for (const uint32_t *version = versions; version < versions + COUNT_OF(versions); version++)

/* For `configure`. */
pier_status take_only_rsa(void *context, void *native);
pier_status take_suite(void *name, void *native);
/* The client sends `other_name` as the server name, or none for NULL. */
pier_status send_other_name(void *context, void *native);
extern const char *other_name;

typedef struct handshakes {
    pier_op client, server;
} handshakes;

/* Starts both sides' handshakes. The client expects `host`. */
handshakes start_handshakes(pair ends, pier_tls *client, const char *host, pier_tls *server);
pair await_pair(handshakes both);
/* Both of those, on a new connection. */
pair handshake_ok(pier_tls *client, const char *host, pier_tls *server);

/* Sends a few bytes each way. */
pair check_exchange(pair ends);
pier_tls_info info_of(const pier_stream *stream);

/* Makes a root one of the system's, in one of the ways that the platform has, or undoes that. The
 * change is private to this process. Each platform has a file for it. */
void trust_in_system(const pier_identity *root, int way, bool trusts);
extern const int system_trust_ways;
/* Whether a pier_tls reads the roots when it is made, rather than asking in each handshake. */
extern const bool copies_system_roots;
enum { DISABLED_TRUST = -1 }; /* a further way, in which the root is there but does not count */

#endif
