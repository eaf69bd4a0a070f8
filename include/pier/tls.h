/** @file
 * TLS 1.2 and 1.3, as a layer (see pier/layer.h). These functions are in a library of their own,
 * pier-tls, which needs OpenSSL 3.0 to 4.0. Its memory comes from OpenSSL's allocator, not the
 * loop's, and on Windows also from malloc. It asks OpenSSL not to clean up in exit(), so that a
 * process can exit while other threads use TLS.
 *
 * A handshake can end with PIER_UNTRUSTED, PIER_EXPIRED, PIER_WRONG_NAME, PIER_NO_CERTIFICATE,
 * PIER_NO_PROTOCOL, PIER_REJECTED, PIER_BAD_TLS, PIER_TRUNCATED, or a failure of the connection.
 * Reads and writes can too: in TLS 1.3 a client learns that its certificate was rejected only when
 * it reads. With the first three `os_error` is OpenSSL's X509_V_ERR_ code, and with the next four
 * its SSL_R_ code. Reads get PIER_END only if the peer has said that it is ending.
 *
 * On Windows, a client that trusts the system asks CryptoAPI in each full handshake. If Windows may
 * have to download a root, the handshake pauses while the pool does that (see pier_layer_work). It
 * can then also end with PIER_NO_THREADS. PIER_OS_ERROR means that CryptoAPI itself failed. */
#ifndef PIER_TLS_H
#define PIER_TLS_H

#include <pier/tcp.h>

/** As PIER_API, for pier-tls. */
#ifndef PIER_TLS_API
#define PIER_TLS_API
#endif

PIER_BEGIN_DECLS

/** What the connections of a client or a server share: certificates, trust and sessions. Any
 * number of loops and threads may use one at once. */
typedef struct pier_tls pier_tls;

#define PIER_MAX_PEM 16777216     /**< The most bytes in one pier_pem: 16 MiB. */
#define PIER_MAX_IDENTITIES 65536 /**< The most identities of one server. */
#define PIER_MAX_PROTOCOLS 32     /**< The most protocols, each of 1 to 255 bytes. */

/** Room for the `reason` of pier_tls_opts and its terminator. Since 1.1. */
#define PIER_TLS_REASON_SIZE 512

/** Text in PEM form. Set one of `path`, `text` and `data`; all zero means that there is none.
 *
 * The text may be in UTF-8 or UTF-16, with any byte order marks, line ends and white space. pier
 * loads all of its blocks, or refuses it with PIER_BAD_CREDENTIAL. */
typedef struct pier_pem {
    const char *path; /**< A file that has it. */
    const char *text; /**< Or the text itself, up to its terminator. */
    const void *data; /**< Or the text itself, in `size` bytes. */
    size_t size;      /**< Of `data`. */
} pier_pem;

/** What one side proves itself with. */
typedef struct pier_identity {
    pier_pem certificate; /**< Its own, and then those that lead from it towards a root. */
    pier_pem key;         /**< The private key. Default: it is in `certificate`. */
    const char *password; /**< Of the key, if that is encrypted. Nobody is ever asked for one. */
    const void *reserved; /**< NULL. */
} pier_identity;

/** Flags of pier_tls_opts. */
enum {
    PIER_TLS_ONLY_1_2 = 1 << 0,      /**< No TLS 1.3. */
    PIER_TLS_ONLY_1_3 = 1 << 1,      /**< No TLS 1.2. */
    PIER_TLS_NO_RESUMPTION = 1 << 2, /**< Every handshake is a full one. */
    PIER_TLS_SYSTEM_TRUST = 1 << 3,  /**< Client: the system's roots count beside `trust`. */
    PIER_TLS_ANONYMOUS = 1 << 4,     /**< Server with `trust`: a client may show no certificate. */
    /** Client: any certificate will do, so anyone on the path can read and change everything. */
    PIER_TLS_INSECURE = 1 << 5,
};

/** Options for a pier_tls. See PIER_OPTS. A flag for the other side is PIER_INVALID, as are
 * PIER_TLS_INSECURE with `trust`, and PIER_TLS_ANONYMOUS with neither that nor `configure`. */
typedef struct pier_tls_opts {
    uint32_t size;  /**< sizeof(pier_tls_opts). */
    uint32_t flags; /**< PIER_TLS_ flags. */
    /** The deadline that a handshake starts with; pier_timeout() moves it. Default: 30 s. */
    pier_time timeout;
    /** A client may have one. A server needs at least one. It shows the identity whose certificate
     * has the name that the client asks for, or else a wildcard for it, or else the first. If the
     * client sends no name, the address that it connected to takes the place of the name. */
    const pier_identity *identities;
    size_t identity_count; /**< How many those are. */
    /** The certificates that the peer's must be, or lead to. A client's default is the system's
     * roots. A server asks clients for a certificate only if this is set. */
    pier_pem trust;
    /** Application protocols (ALPN), the best first, and then NULL. The server's order decides. If
     * both sides have a list and nothing is on both, that is PIER_NO_PROTOCOL. */
    const char *const *protocols;
    /** The one way to OpenSSL itself. It is called with the SSL_CTX once pier has set that up, and
     * before any connection has it. A failure that it returns is the caller's. Leave alone the
     * application data of the SSL_CTX and of each SSL. With this, a server needs no identity; one
     * that has any shows it from the server name callback, which must then stay. On Windows the
     * system's roots are not in the SSL_CTX's store, and count only while that store and pier's
     * SSL_CTX_set_cert_verify_callback() stay. */
    pier_status (*configure)(void *context, void *ssl_ctx);
    void *context; /**< Passed to `configure`. */
    /** If set, `*culprit` is pointed to the pier_pem that a failure is about, or else is NULL. */
    const pier_pem **culprit;
    /** If set, it must have room for PIER_TLS_REASON_SIZE bytes. It receives the cause of a failure
     * as text for people, such as "roots.pem: line 31: the certificate is damaged". On success it
     * receives the empty string. Since 1.1. */
    char *reason;
} pier_tls_opts;

/** Makes the settings of a client, which the caller frees. On failure `*tls` is NULL.
 *
 * It reads every file here, so that no handshake waits for a disk. It reads the system's roots too,
 * or on Windows has CryptoAPI load its stores. That blocks: call it before the loop runs, or in a
 * job. Any thread.
 *
 * @par Errors
 * The options `culprit` and `reason` say more.
 * - PIER_BAD_CREDENTIAL: a certificate or a key is missing, damaged, locked or weak. That includes
 *   the files of the system's roots.
 * - PIER_KEY_MISMATCH: the key is not that of the first certificate.
 * - PIER_NOT_FOUND: a file does not exist, or the client needs the system's roots and it has none.
 * - PIER_TOO_LARGE: a text has more than PIER_MAX_PEM bytes.
 * - PIER_NO_MEMORY, PIER_NO_DESCRIPTORS, PIER_NO_THREADS, or another status of pier_file_open(). */
PIER_TLS_API pier_status pier_tls_client_new(const pier_tls_opts *opts, pier_tls **tls);

/** The same for a server. */
PIER_TLS_API pier_status pier_tls_server_new(const pier_tls_opts *opts, pier_tls **tls);

/** Replaces all the settings, as for a new certificate. Connections that have begun keep the old
 * ones, and their sessions are not resumed. A failure changes nothing. It blocks as
 * pier_tls_client_new() does. Any thread. */
PIER_TLS_API pier_status pier_tls_update(pier_tls *tls, const pier_tls_opts *opts);

/** Frees it. Its connections go on. NULL is ignored. Any thread. */
PIER_TLS_API void pier_tls_free(pier_tls *tls);

/** Connects as pier_connect() does and shakes hands as a client, under one deadline. The server's
 * certificate must be for `host`, a name or a numeric address. On success fills `stream`, which the
 * caller closes. */
PIER_TLS_API pier_op pier_tls_connect(pier_loop *loop, pier_tls *tls, const char *host,
                                      uint16_t port, const pier_tcp_opts *opts, pier_cb *cb,
                                      void *user);

/** Shakes hands as a client on a stream that is open, even one that has carried plain text. It
 * takes the stream over as pier_wrap() does. PIER_BAD_ADDRESS: `host` can be no name or address, or
 * OpenSSL refuses to send it as the server name. */
PIER_TLS_API pier_op pier_tls_start(pier_stream *stream, pier_tls *tls, const char *host,
                                    pier_cb *cb, void *user);

/** The same as a server. */
PIER_TLS_API pier_op pier_tls_accept(pier_stream *stream, pier_tls *tls, pier_cb *cb, void *user);

/** What a handshake settled. What it points to lasts until the stream's close is called. Later
 * releases append fields. */
typedef struct pier_tls_info {
    uint64_t size;           /**< Set it to sizeof(pier_tls_info). */
    const char *version;     /**< "TLSv1.2" or "TLSv1.3". */
    const char *cipher;      /**< Its standard name, such as "TLS_AES_256_GCM_SHA384". */
    const char *protocol;    /**< The application protocol, or NULL. */
    const char *server_name; /**< The host name that the client asked for (SNI), or NULL. */
    const char *peer;        /**< Its certificate's subject, such as "CN=Zoë,O=Acme", or NULL. */
    pier_bytes certificate;  /**< The peer's, in DER form, or empty. */
    uint64_t resumed;        /**< 1 if an earlier session was resumed, else 0. */
} pier_tls_info;

/** Fills `*info`, whose `size` the caller has set, for the uppermost TLS layer of `stream`.
 * PIER_INVALID: it has none, or is closing. */
PIER_TLS_API pier_status pier_tls_get_info(const pier_stream *stream, pier_tls_info *info);

PIER_END_DECLS

#endif
