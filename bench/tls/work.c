/* The inputs that all TLS contestants share: the certificate, the cipher and the data. */
#include "work.h"

#include "measure.h"

#include <openssl/x509v3.h>
#include <stdint.h>
#include <string.h>

enum { GLANCE = 16, DAY = 24 * 60 * 60 };

const suite aes_1_3 = {"TLSv1.3", "TLS_AES_128_GCM_SHA256"};
const suite chacha_1_3 = {"TLSv1.3", "TLS_CHACHA20_POLY1305_SHA256"};
const suite aes_1_2 = {"TLSv1.2", "TLS_ECDHE_ECDSA_WITH_AES_128_GCM_SHA256"};

static credentials made;
static char noise[2 * NOISE_SIZE]; /* two copies, so that no read has to wrap around */

static X509 *certify(EVP_PKEY *key)
{
    X509 *certificate = X509_new();
    X509_EXTENSION *host =
        X509V3_EXT_conf_nid(NULL, NULL, NID_subject_alt_name, "DNS:" SERVER_NAME);
    require(key && certificate && host, "making a key");
    X509_NAME *name = X509_NAME_new();
    require(name && X509_set_version(certificate, X509_VERSION_3) &&
                ASN1_INTEGER_set(X509_get_serialNumber(certificate), 1) &&
                X509_gmtime_adj(X509_getm_notBefore(certificate), -DAY) &&
                X509_gmtime_adj(X509_getm_notAfter(certificate), DAY) &&
                X509_NAME_add_entry_by_txt(name, "CN", MBSTRING_ASC, (const uint8_t *)SERVER_NAME,
                                           -1, -1, 0) &&
                X509_set_subject_name(certificate, name) &&
                X509_set_issuer_name(certificate, name) && X509_set_pubkey(certificate, key) &&
                X509_add_ext(certificate, host, -1) && X509_sign(certificate, key, EVP_sha256()),
            "making a certificate");
    X509_NAME_free(name);
    X509_EXTENSION_free(host);
    return certificate;
}

static const char *take_text(BIO *memory)
{
    int size = BIO_pending(memory);
    char *text = allocate((size_t)size + 1, 1);
    require(BIO_read(memory, text, size) == size, "reading PEM");
    return text;
}

void prepare_work(void)
{
    made.key = EVP_PKEY_Q_keygen(NULL, NULL, "EC", "P-256");
    made.certificate = certify(made.key);
    BIO *memory = BIO_new(BIO_s_mem());
    require(memory && PEM_write_bio_X509(memory, made.certificate), "writing a certificate");
    made.certificate_pem = take_text(memory);
    require(PEM_write_bio_PrivateKey(memory, made.key, NULL, NULL, 0, NULL, NULL), "writing a key");
    made.key_pem = take_text(memory);
    BIO_free(memory);

    for (uint32_t i = 0; i < sizeof noise; i++)
        noise[i] = (char)((i % NOISE_SIZE + 1) * 2654435761U >> 25);
}

const credentials *the_credentials(void)
{
    return &made;
}

void impose_suite(SSL_CTX *context, const suite *wanted)
{
    bool is_old = strcmp(wanted->version, "TLSv1.2") == 0;
    int version = is_old ? TLS1_2_VERSION : TLS1_3_VERSION;
    require(SSL_CTX_set_min_proto_version(context, version) &&
                SSL_CTX_set_max_proto_version(context, version) &&
                (is_old ? SSL_CTX_set_cipher_list(context, OPENSSL_cipher_name(wanted->cipher))
                        : SSL_CTX_set_ciphersuites(context, wanted->cipher)),
            "choosing a cipher");
    /* The system's configuration may prefer a key exchange group that costs ten times as much,
     * which would hide every other cost. TLS 1.2 also needs the certificate's curve in this
     * list. */
    int groups[] = {NID_X25519, NID_X9_62_prime256v1};
    require(SSL_CTX_set1_groups(context, groups, 2), "choosing a key exchange");
}

void check_suite(const suite *wanted, const char *version, const char *cipher)
{
    require(strcmp(version, wanted->version) == 0 && strcmp(cipher, wanted->cipher) == 0,
            "getting the version and the cipher that were chosen");
}

const char *noise_at(size_t position)
{
    return noise + position % NOISE_SIZE;
}

void take_bytes(transfer *self, const void *data, size_t size)
{
    require(size <= NOISE_SIZE && size <= self->size - self->done, "getting no more than was sent");
    size_t checked = self->checks_all || size < GLANCE ? size : GLANCE;
    require(memcmp(data, noise_at(self->done), checked) == 0, "getting the bytes that were sent");
    self->done += size;
}
