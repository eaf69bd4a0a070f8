/* Building and evaluating a server's certificate chain with CryptoAPI. */
#include "tls/chain_win.h"

#include <windows.h>

#include <wincrypt.h>
#include <wininet.h> /* for the SECURITY_FLAG_ values */

#include <stdlib.h>

/* These flags forbid retrieval from a URL, updates of the roots, and the search for intermediates.
 * That search is off even for the URL cache, because the cache is on the disk. Revocation checks
 * have their own flags, and pier requests none. */
#define CACHE_ONLY                                                                                 \
    (CERT_CHAIN_CACHE_ONLY_URL_RETRIEVAL | CERT_CHAIN_DISABLE_AUTH_ROOT_AUTO_UPDATE |              \
     CERT_CHAIN_DISABLE_AIA)

#define DISTRUST_ERRORS (CERT_TRUST_IS_EXPLICIT_DISTRUST | CERT_TRUST_IS_REVOKED)
#define NO_ROOT_ERRORS (CERT_TRUST_IS_UNTRUSTED_ROOT | CERT_TRUST_IS_PARTIAL_CHAIN)

struct pier__chain_query {
    HCERTSTORE presented; /* the server's certificates; NULL until one is added */
    const CERT_CONTEXT *leaf;
    const CERT_CHAIN_CONTEXT *chain;
    pier__chain_result result;
};

static bool is_lack_of_memory(DWORD error)
{
    return error == ERROR_NOT_ENOUGH_MEMORY || error == ERROR_OUTOFMEMORY ||
           error == (DWORD)E_OUTOFMEMORY || error == (DWORD)NTE_NO_MEMORY ||
           error == (DWORD)CRYPT_E_ASN1_MEMORY;
}

static pier__chain_result failure(DWORD error)
{
    return (pier__chain_result){is_lack_of_memory(error) ? PIER_NO_MEMORY : PIER_OS_ERROR,
                                (int32_t)error};
}

static bool build_chain(const CERT_CONTEXT *leaf, HCERTSTORE others, DWORD flags,
                        const CERT_CHAIN_CONTEXT **chain)
{
    char server_auth[] = szOID_PKIX_KP_SERVER_AUTH;
    char *usages[] = {server_auth};
    CERT_CHAIN_PARA wanted = {sizeof wanted, {USAGE_MATCH_TYPE_AND, {1, usages}}};
    return CertGetCertificateChain(NULL, leaf, NULL, others, &wanted, flags, NULL, chain);
}

static HCERTSTORE open_system_store(const WCHAR *name)
{
    return CertOpenStore(CERT_STORE_PROV_SYSTEM_W, 0, 0,
                         CERT_SYSTEM_STORE_CURRENT_USER | CERT_STORE_READONLY_FLAG, name);
}

void pier__chain_engine_load(void)
{
    HCERTSTORE roots = open_system_store(L"ROOT");
    if (!roots)
        return;
    const CERT_CONTEXT *any = CertEnumCertificatesInStore(roots, NULL);
    const CERT_CHAIN_CONTEXT *chain;
    if (any && build_chain(any, NULL, CACHE_ONLY, &chain))
        CertFreeCertificateChain(chain);
    CertFreeCertificateContext(any);
    CertCloseStore(roots, 0);
}

pier__chain_query *pier__chain_query_new(void)
{
    return calloc(1, sizeof(pier__chain_query));
}

/* A certificate that Windows cannot decode is skipped. If that certificate is the leaf, the result
 * is PIER__CHAIN_UNTRUSTED. */
void pier__chain_query_add(pier__chain_query *query, pier_bytes certificate)
{
    if (query->result.status != PIER_OK)
        return;
    bool is_leaf = !query->presented;
    if (is_leaf)
        query->presented = CertOpenStore(CERT_STORE_PROV_MEMORY, 0, 0, 0, NULL);
    if (!query->presented ||
        (!CertAddEncodedCertificateToStore(query->presented, X509_ASN_ENCODING, certificate.data,
                                           (DWORD)certificate.size, CERT_STORE_ADD_ALWAYS,
                                           is_leaf ? &query->leaf : NULL) &&
         is_lack_of_memory(GetLastError())))
        query->result = failure(GetLastError());
}

/* Returns false if the check could not be run. Otherwise `*error` is the policy's error code, or 0
 * if the chain passes. */
static bool apply_ssl_policy(const CERT_CHAIN_CONTEXT *chain, DWORD *error)
{
    SSL_EXTRA_CERT_CHAIN_POLICY_PARA ssl = {
        .cbSize = sizeof ssl,
        .dwAuthType = AUTHTYPE_SERVER,
        .fdwChecks = SECURITY_FLAG_IGNORE_CERT_CN_INVALID | SECURITY_FLAG_IGNORE_CERT_DATE_INVALID,
    };
    CERT_CHAIN_POLICY_PARA policy = {sizeof policy, 0, &ssl};
    CERT_CHAIN_POLICY_STATUS status = {sizeof status};
    bool is_checked =
        CertVerifyCertificateChainPolicy(CERT_CHAIN_POLICY_SSL, chain, &policy, &status);
    *error = status.dwError;
    return is_checked;
}

static bool has_faulty_issuer(const CERT_SIMPLE_CHAIN *path)
{
    for (DWORD i = 1; i < path->cElement; i++) {
        if (path->rgpElement[i]->TrustStatus.dwErrorStatus != CERT_TRUST_NO_ERROR)
            return true;
    }
    return false;
}

/* Wine's chain engine ignores the Disallowed store, so under Wine pier searches that store itself.
 * Returns TRUST_E_EXPLICIT_DISTRUST if a certificate of `path` is there, the Windows error code if
 * memory runs out, and otherwise 0. */
static DWORD check_distrust_under_wine(const CERT_SIMPLE_CHAIN *path)
{
    if (!GetProcAddress(GetModuleHandleW(L"ntdll.dll"), "wine_get_version"))
        return 0;
    HCERTSTORE store = open_system_store(L"Disallowed");
    if (!store)
        return is_lack_of_memory(GetLastError()) ? GetLastError() : 0;
    const CERT_CONTEXT *found = NULL;
    for (DWORD i = 0; !found && i < path->cElement; i++)
        found = CertFindCertificateInStore(store, X509_ASN_ENCODING, 0, CERT_FIND_EXISTING,
                                           path->rgpElement[i]->pCertContext, NULL);
    DWORD error = found ? (DWORD)TRUST_E_EXPLICIT_DISTRUST : 0;
    CertFreeCertificateContext(found);
    CertCloseStore(store, 0);
    return error;
}

static pier__chain_result evaluate_chain(const CERT_CHAIN_CONTEXT *chain)
{
    const CERT_SIMPLE_CHAIN *path = chain->rgpChain[0];
    DWORD errors = chain->TrustStatus.dwErrorStatus;
    DWORD root_errors = path->rgpElement[path->cElement - 1]->TrustStatus.dwErrorStatus;
    DWORD distrust = check_distrust_under_wine(path);
    if (is_lack_of_memory(distrust))
        return failure(distrust);
    if (distrust || (errors & DISTRUST_ERRORS))
        return (pier__chain_result){.trust = PIER__CHAIN_UNTRUSTED};
    if ((errors & NO_ROOT_ERRORS) || (root_errors & CERT_TRUST_IS_NOT_VALID_FOR_USAGE))
        return (pier__chain_result){.trust = PIER__CHAIN_UNTRUSTED, .is_cache_miss = true};

    DWORD policy_error;
    if (!apply_ssl_policy(chain, &policy_error))
        return failure(GetLastError());
    if (is_lack_of_memory(policy_error))
        return failure(policy_error);
    bool is_faulty = policy_error != 0 || (errors & ~(DWORD)CERT_TRUST_IS_NOT_TIME_VALID);
    /* A faulty issuer counts as a cache miss. Windows may have an expired root that cross-signed a
     * current root, which Windows has not downloaded yet. */
    return (pier__chain_result){.trust = is_faulty ? PIER__CHAIN_FAULTY : PIER__CHAIN_TRUSTED,
                                .is_cache_miss = has_faulty_issuer(path)};
}

static void run_query(pier__chain_query *query, DWORD flags)
{
    if (query->result.status != PIER_OK || !query->leaf)
        return;
    const CERT_CHAIN_CONTEXT *chain;
    if (!build_chain(query->leaf, query->presented, flags, &chain)) {
        query->result = failure(GetLastError());
        return;
    }
    if (query->chain)
        CertFreeCertificateChain(query->chain);
    query->chain = chain;
    query->result = evaluate_chain(chain);
}

void pier__chain_query_offline(pier__chain_query *query)
{
    run_query(query, CACHE_ONLY);
}

void pier__chain_query_fetch(void *query)
{
    run_query(query, 0);
}

void pier__chain_query_free(void *query)
{
    pier__chain_query *self = query;
    if (self->chain)
        CertFreeCertificateChain(self->chain);
    CertFreeCertificateContext(self->leaf);
    if (self->presented)
        CertCloseStore(self->presented, 0);
    free(self);
}

pier__chain_result pier__chain_query_result(const pier__chain_query *query)
{
    return query->result;
}

pier_bytes pier__chain_query_element(const pier__chain_query *query, size_t index)
{
    const CERT_SIMPLE_CHAIN *path = query->chain->rgpChain[0];
    if (index >= path->cElement)
        return (pier_bytes){0};
    const CERT_CONTEXT *certificate = path->rgpElement[index]->pCertContext;
    return (pier_bytes){certificate->pbCertEncoded, certificate->cbCertEncoded};
}
