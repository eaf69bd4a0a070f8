/* The checks of a peer's certificates that are the same on every platform: the chain, the host name
 * and name constraints. */
#include "tls/verify.h"

#include "tls/errors.h"
#include "tls/names.h"

#include <openssl/x509v3.h>

#include <string.h>

pier__connection *pier__connection_of(X509_STORE_CTX *store_ctx)
{
    return SSL_get_app_data(
        X509_STORE_CTX_get_ex_data(store_ctx, SSL_get_ex_data_X509_STORE_CTX_idx()));
}

int pier__verify_fail(X509_STORE_CTX *store_ctx, pier_status status, int32_t os_error)
{
    pier__connection *connection = pier__connection_of(store_ctx);
    connection->failure = status;
    connection->failure_code = os_error;
    X509_STORE_CTX_set_error(store_ctx, X509_V_ERR_UNSPECIFIED);
    return 0;
}

int pier__verify_reject(X509_STORE_CTX *store_ctx, int error)
{
    X509_STORE_CTX_set_error(store_ctx, error);
    X509_STORE_CTX_set_error_depth(store_ctx, 0);
    X509_STORE_CTX_set_current_cert(store_ctx, X509_STORE_CTX_get0_cert(store_ctx));
    return X509_STORE_CTX_get_verify_cb(store_ctx)(0, store_ctx) > 0;
}

/* OpenSSL applies name constraints only partly to a common name. It also does not see that
 * "a.test." is the same as an excluded "a.test". Both kinds of name are therefore ignored if the
 * chain has name constraints. */
static unsigned excluded_name_kinds(const pier__certificates *chain, unsigned host_flags)
{
    for (int i = 0; i < sk_X509_num(chain); i++) {
        if (X509_get_ext_by_NID(sk_X509_value(chain, i), NID_name_constraints, -1) >= 0)
            return PIER__NO_COMMON_NAME | PIER__NO_FINAL_DOT;
    }
    return host_flags & X509_CHECK_FLAG_NEVER_CHECK_SUBJECT ? PIER__NO_COMMON_NAME : 0;
}

static bool is_subtree_of_host(const GENERAL_SUBTREE *subtree, const char *host)
{
    char name[PIER_NAME_SIZE];
    return subtree->base->type == GEN_DNS && pier__name_of_san(subtree->base, 0, name) &&
           strcmp(name, host) == 0;
}

/* OpenSSL compares name constraints with the literal text of a wildcard, so it does not see that
 * "*.a.test" matches an excluded "secret.a.test". This returns PIER_UNTRUSTED if an issuer excludes
 * `host` or has constraints that cannot be decoded, and PIER_NO_MEMORY if memory runs out. */
static pier_status check_exclusions(const pier__certificates *chain, const char *host)
{
    pier_status status = PIER_OK;
    for (int i = 1; status == PIER_OK && i < sk_X509_num(chain); i++) {
        int found;
        NAME_CONSTRAINTS *constraints =
            X509_get_ext_d2i(sk_X509_value(chain, i), NID_name_constraints, &found, NULL);
        if (!constraints && found != -1)
            return pier__no_memory_or(PIER_UNTRUSTED);
        for (int j = 0; constraints && j < sk_GENERAL_SUBTREE_num(constraints->excludedSubtrees);
             j++) {
            if (is_subtree_of_host(sk_GENERAL_SUBTREE_value(constraints->excludedSubtrees, j),
                                   host))
                status = PIER_UNTRUSTED;
        }
        NAME_CONSTRAINTS_free(constraints);
    }
    return status;
}

typedef struct search {
    const char *host;
    char wildcard[PIER_NAME_SIZE]; /* may be empty */
} search;

static pier_status end_at_match(void *context, const char *name)
{
    const search *wanted = context;
    return strcmp(name, wanted->host) == 0 || strcmp(name, wanted->wildcard) == 0 ? PIER_END
                                                                                  : PIER_OK;
}

static int verify_name(X509_STORE_CTX *store_ctx, const pier__connection *connection)
{
    unsigned host_flags = X509_VERIFY_PARAM_get_hostflags(SSL_get0_param(connection->ssl));
    search wanted = {connection->host};
    if (!(host_flags & X509_CHECK_FLAG_NO_WILDCARDS))
        pier__wildcard_for(wanted.host, wanted.wildcard);
    pier_status status =
        pier__names_visit(X509_STORE_CTX_get0_cert(store_ctx),
                          excluded_name_kinds(X509_STORE_CTX_get0_chain(store_ctx), host_flags),
                          end_at_match, &wanted);
    bool has_name = status == PIER_END;
    if (has_name)
        status = check_exclusions(X509_STORE_CTX_get0_chain(store_ctx), wanted.host);
    if (status == PIER_NO_MEMORY)
        return pier__verify_fail(store_ctx, status, 0);
    if (has_name)
        return status == PIER_OK || pier__verify_reject(store_ctx, X509_V_ERR_EXCLUDED_VIOLATION);
    return pier__verify_reject(store_ctx, pier__name_is_address(wanted.host)
                                              ? X509_V_ERR_IP_ADDRESS_MISMATCH
                                              : X509_V_ERR_HOSTNAME_MISMATCH);
}

/* X509_verify_cert() returns a negative value for an internal error, but this callback must not. */
int pier__verify(X509_STORE_CTX *store_ctx, void *unused)
{
    (void)unused;
    const pier__connection *connection = pier__connection_of(store_ctx);
    if (SSL_is_server(connection->ssl))
        return X509_verify_cert(store_ctx) > 0;

    /* Turn off OpenSSL's name check, because verify_name() replaces it. */
    X509_VERIFY_PARAM *params = X509_STORE_CTX_get0_param(store_ctx);
    if (!(pier__name_is_address(connection->host) ? X509_VERIFY_PARAM_set1_ip(params, NULL, 0)
                                                  : X509_VERIFY_PARAM_set1_host(params, NULL, 0)))
        return pier__verify_fail(store_ctx, PIER_NO_MEMORY, 0);
    return X509_verify_cert(store_ctx) > 0 && verify_name(store_ctx, connection);
}
