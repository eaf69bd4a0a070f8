/* Windows' certificate stores, for one test. pier's chains are built by the real CryptoAPI, but by
 * an engine that has only the test's roots and never uses the network. No store of the user's is
 * changed. What Wine's engine leaves out is added to its answer as Microsoft documents it. */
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

/* Sends pier's calls to build_test_chain() until the test ends, if it has not done so already. */
void use_test_roots(void);

/* For the first certificate of the identity. No chain may be being built. */
void set_trust_state(const pier_identity *identity, trust_state value);

/* Stands in for CertGetCertificateChain. Any thread. */
BOOL WINAPI build_test_chain(HCERTCHAINENGINE engine, const CERT_CONTEXT *leaf, FILETIME *time,
                             HCERTSTORE others, CERT_CHAIN_PARA *wanted, DWORD flags,
                             void *reserved, const CERT_CHAIN_CONTEXT **chain);

/* The first certificate of the identity, which the caller frees. */
const CERT_CONTEXT *context_of(const pier_identity *identity);

#endif
