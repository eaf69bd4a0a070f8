/* Translating OpenSSL's errors and TLS alerts to statuses. */
#include "tls/errors.h"

#include <openssl/err.h>

#include <string.h>

static pier_status status_of_verify_result(long result)
{
    switch (result) {
    case X509_V_ERR_CERT_HAS_EXPIRED:
    case X509_V_ERR_CERT_NOT_YET_VALID:
        return PIER_EXPIRED;
    case X509_V_ERR_HOSTNAME_MISMATCH:
    case X509_V_ERR_IP_ADDRESS_MISMATCH:
        return PIER_WRONG_NAME;
    case X509_V_ERR_OUT_OF_MEM:
        return PIER_NO_MEMORY;
    default:
        return PIER_UNTRUSTED;
    }
}

/* Until the ServerHello arrives, the peer certificate that OpenSSL reports belongs to the session
 * that the client offered to resume. */
static bool has_seen_certificate(const SSL *ssl)
{
    static const uint8_t none[SSL3_RANDOM_SIZE];
    uint8_t random[sizeof none];
    SSL_get_server_random(ssl, random, sizeof random);
    return SSL_get0_peer_certificate(ssl) && memcmp(random, none, sizeof none) != 0;
}

static pier_status status_of_alert(const SSL *ssl, int alert)
{
    switch (alert) {
    case SSL_AD_HANDSHAKE_FAILURE:
        /* TLS 1.2 also uses this alert for a missing client certificate. In that case the alert
         * arrives after the server's certificate. */
        return has_seen_certificate(ssl) ? PIER_REJECTED : PIER_NO_PROTOCOL;
    case SSL_AD_PROTOCOL_VERSION:
    case SSL_AD_INSUFFICIENT_SECURITY:
    case SSL_AD_NO_APPLICATION_PROTOCOL:
        return PIER_NO_PROTOCOL;
    default:
        return PIER_REJECTED;
    }
}

static pier_status status_of_reason(const SSL *ssl, int reason)
{
    switch (reason) {
    case SSL_R_CERTIFICATE_VERIFY_FAILED:
        return status_of_verify_result(SSL_get_verify_result(ssl));
    case SSL_R_PEER_DID_NOT_RETURN_A_CERTIFICATE:
        return PIER_NO_CERTIFICATE;
    case SSL_R_DH_KEY_TOO_SMALL:
    case SSL_R_NO_APPLICATION_PROTOCOL:
    case SSL_R_NO_CIPHERS_AVAILABLE:
    case SSL_R_NO_PROTOCOLS_AVAILABLE:
    case SSL_R_NO_SHARED_CIPHER:
    case SSL_R_NO_SHARED_GROUPS:
    case SSL_R_NO_SHARED_SIGNATURE_ALGORITHMS:
    case SSL_R_NO_SUITABLE_KEY_SHARE:
    case SSL_R_NO_SUITABLE_SIGNATURE_ALGORITHM:
    case SSL_R_UNSAFE_LEGACY_RENEGOTIATION_DISABLED:
    case SSL_R_UNSUPPORTED_PROTOCOL:
    case SSL_R_VERSION_TOO_LOW:
    case SSL_R_WRONG_SSL_VERSION:
        return PIER_NO_PROTOCOL;
    default:
        break;
    }
    int alert = reason - SSL_AD_REASON_OFFSET;
    return alert >= 0 && alert <= UINT8_MAX ? status_of_alert(ssl, alert) : PIER_BAD_TLS;
}

/* One failure queues several errors. The first error that has a more specific status than
 * PIER_BAD_TLS is used. */
pier_status pier__tls_failure(const SSL *ssl, int32_t *code)
{
    pier_status status = PIER_BAD_TLS;
    *code = 0;
    for (unsigned long error; status == PIER_BAD_TLS && (error = ERR_get_error());) {
        int reason = ERR_GET_REASON(error);
        if (reason == ERR_R_MALLOC_FAILURE)
            status = PIER_NO_MEMORY;
        else if (ERR_GET_LIB(error) == ERR_LIB_SSL)
            status = status_of_reason(ssl, reason);
        if (ERR_GET_LIB(error) == ERR_LIB_SSL && (*code == 0 || status != PIER_BAD_TLS))
            *code = reason;
    }
    if (*code == SSL_R_CERTIFICATE_VERIFY_FAILED)
        *code = (int32_t)SSL_get_verify_result(ssl);
    ERR_clear_error();
    return status;
}

pier_status pier__no_memory_or(pier_status status)
{
    for (unsigned long error; (error = ERR_get_error());) {
        if (ERR_GET_REASON(error) == ERR_R_MALLOC_FAILURE)
            status = PIER_NO_MEMORY;
    }
    return status;
}
