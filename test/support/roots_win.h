/* Windows certificate stores that belong to one test. The real CryptoAPI builds pier's chains, but
 * with an engine that has only the test's roots and never uses the network. The user's stores are
 * not changed. Where Wine's engine omits something that Microsoft documents, it is added to the
 * result. */
#ifndef TEST_ROOTS_WIN_H
#define TEST_ROOTS_WIN_H

#include "imports_win.h"

#include <wincrypt.h> /* before OpenSSL's headers, which undo its macros */

#include "certificates.h"

typedef enum trust_state {
    UNKNOWN,
    INSTALLED,       /* in the ROOT store */
    ON_DEMAND,       /* installed by the first chain that is built with root updates allowed */
    NOT_FOR_SERVERS, /* in the ROOT store, for other uses only */
    DISTRUSTED,      /* in the Disallowed store, and in the ROOT store too if it is a root */
    INTERMEDIATE,    /* in the CA store */
} trust_state;

/* Redirects pier's calls to build_test_chain() until the test ends. A second call does nothing. */
void use_test_roots(void);

/* Sets the state of the identity's first certificate. Do not call this while a chain is being
 * built. */
void set_trust_state(const pier_identity *identity, trust_state value);

/* Replaces CertGetCertificateChain. Any thread may call it. */
BOOL WINAPI build_test_chain(HCERTCHAINENGINE engine, const CERT_CONTEXT *leaf, FILETIME *time,
                             HCERTSTORE others, CERT_CHAIN_PARA *wanted, DWORD flags,
                             void *reserved, const CERT_CHAIN_CONTEXT **chain);

/* Returns the identity's first certificate, which the caller frees. */
const CERT_CONTEXT *context_of(const pier_identity *identity);

#endif
