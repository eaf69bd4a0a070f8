/* Decoding certificates, revocation lists and private keys, and detecting damaged ones. */
#include "tls/credentials.h"

#include "tls/errors.h"

#include <openssl/err.h>
#include <openssl/pem.h>
#include <openssl/rsa.h>
#include <openssl/sha.h>
#include <openssl/x509v3.h>

#include <errno.h>
#include <string.h>

/* Reports that OpenSSL failed to decode something. Its decoders often report a failed allocation as
 * damaged input, and then only errno tells the two apart. Callers therefore clear errno before they
 * call a decoder. */
static pier_status fail_decoding(pier__pem_loader *loader, const char *why)
{
    pier_status status = errno == ENOMEM ? PIER_NO_MEMORY : PIER_BAD_CREDENTIAL;
    return pier__pem_fail(loader, pier__no_memory_or(status), why);
}

static bool is_certificate(const pier__pem_block *block)
{
    return strcmp(block->label, PEM_STRING_X509) == 0 ||
           strcmp(block->label, PEM_STRING_X509_OLD) == 0 ||
           strcmp(block->label, PEM_STRING_X509_TRUSTED) == 0;
}

/* Returns whether the certificate's key has a type that every build of OpenSSL can decode. */
static bool has_common_key_type(const X509 *certificate)
{
    X509_ALGOR *algorithm;
    if (!X509_PUBKEY_get0_param(NULL, NULL, NULL, &algorithm, X509_get_X509_PUBKEY(certificate)))
        return false;
    const ASN1_OBJECT *type;
    const void *parameter;
    int parameter_type;
    X509_ALGOR_get0(&type, &parameter_type, &parameter, algorithm);
    int curve = parameter_type == V_ASN1_OBJECT ? OBJ_obj2nid(parameter) : NID_undef;
    return OBJ_obj2nid(type) == NID_rsaEncryption || curve == NID_X9_62_prime256v1 ||
           curve == NID_secp384r1;
}

/* OpenSSL decodes a certificate even if damage or a lack of memory leaves it with no key, or with a
 * key of size zero. Such a root would be in the store, but could not verify any certificate. */
static bool has_undecodable_key(const X509 *certificate)
{
    const EVP_PKEY *key = X509_get0_pubkey(certificate);
    return (!key || EVP_PKEY_get_bits(key) <= 0) && has_common_key_type(certificate);
}

/* Returns whether `rsa_key` made the certificate's signature. A signature decrypts to valid padding
 * only with the signer's key, even if the signed data has changed. */
static bool has_signature_of(const X509 *certificate, EVP_PKEY *rsa_key)
{
    const ASN1_BIT_STRING *signature;
    X509_get0_signature(&signature, NULL, certificate);
    unsigned char digest[OPENSSL_RSA_MAX_MODULUS_BITS / 8];
    size_t size = sizeof digest;
    EVP_PKEY_CTX *context = EVP_PKEY_CTX_new(rsa_key, NULL);
    bool has = context && EVP_PKEY_verify_recover_init(context) > 0 &&
               EVP_PKEY_verify_recover(context, digest, &size, ASN1_STRING_get0_data(signature),
                                       (size_t)ASN1_STRING_length(signature)) > 0;
    EVP_PKEY_CTX_free(context);
    return has;
}

/* A key identifier is usually the SHA-1 digest of the key, so a match also shows that the key is
 * intact. */
static bool is_digest_of_key(const ASN1_OCTET_STRING *identifier, const X509 *certificate)
{
    unsigned char digest[SHA_DIGEST_LENGTH];
    return identifier && ASN1_STRING_length(identifier) == SHA_DIGEST_LENGTH &&
           X509_pubkey_digest(certificate, EVP_sha1(), digest, NULL) &&
           memcmp(digest, ASN1_STRING_get0_data(identifier), sizeof digest) == 0;
}

/* Returns whether a certificate whose signature does not verify with its own key was meant to be
 * self-signed.
 *
 * For a CA, equal subject and issuer names prove little, because a CA may sign its new key with its
 * old key. For a CA, equal names therefore count only if the key may be damaged. Only an RSA key
 * can be, because a damaged EC key does not decode. */
static bool was_self_signed(X509 *certificate, EVP_PKEY *key)
{
    bool is_rsa = EVP_PKEY_is_a(key, "RSA");
    if (is_rsa && has_signature_of(certificate, key))
        return true;
    const ASN1_OCTET_STRING *own = X509_get0_subject_key_id(certificate);
    const ASN1_OCTET_STRING *signer = X509_get0_authority_key_id(certificate);
    if (signer)
        return (own && ASN1_OCTET_STRING_cmp(own, signer) == 0) ||
               is_digest_of_key(signer, certificate);
    if (X509_NAME_cmp(X509_get_subject_name(certificate), X509_get_issuer_name(certificate)) != 0)
        return false;
    return !X509_check_ca(certificate) || (is_rsa && !is_digest_of_key(own, certificate));
}

/* Detects a damaged self-signed certificate. PEM has no checksum, but the certificate's own
 * signature serves as one. Only these three digests are checked, because a system's policy may
 * forbid verifying a signature with an older digest. */
static bool fails_its_own_signature(X509 *certificate)
{
    int digest;
    EVP_PKEY *key = X509_get0_pubkey(certificate);
    return key && X509_get_signature_info(certificate, &digest, NULL, NULL, NULL) &&
           (digest == NID_sha256 || digest == NID_sha384 || digest == NID_sha512) &&
           X509_verify(certificate, key) != 1 && was_self_signed(certificate, key);
}

typedef struct collection {
    pier__certificates *certificates; /* NULL for system roots, which need no list */
    X509_STORE *store;                /* may be NULL */
    size_t count;
} collection;

/* Only the certificates in the application's `trust` get all the checks. The system has too many
 * roots to verify at each start, and one unusual root must not stop every program.
 *
 * OpenSSL decodes the extensions only once and remembers a failure, so a lack of memory there is an
 * error for any certificate. */
static pier_status check_certificate(pier__pem_loader *loader, X509 *certificate,
                                     bool is_users_trust)
{
    if (has_undecodable_key(certificate))
        return fail_decoding(loader, "the certificate's public key is damaged");
    if ((X509_get_extension_flags(certificate) & EXFLAG_INVALID) &&
        (is_users_trust || errno == ENOMEM))
        return fail_decoding(loader, "the certificate's extensions are damaged");
    if (is_users_trust && fails_its_own_signature(certificate))
        return fail_decoding(loader,
                             "the certificate is damaged: its own signature does not match");
    ERR_clear_error(); /* a signature by another key leaves an error in the queue */
    return PIER_OK;
}

static pier_status keep_certificate(pier__pem_loader *loader, collection *into, X509 *certificate)
{
    pier_status status = check_certificate(loader, certificate, into->store && into->certificates);
    if (status != PIER_OK)
        return status;
    if ((into->store && !X509_STORE_add_cert(into->store, certificate)) ||
        (into->certificates &&
         !X509_add_cert(into->certificates, certificate, X509_ADD_FLAG_UP_REF)))
        return pier__pem_fail(loader, PIER_NO_MEMORY, NULL);
    into->count++;
    return PIER_OK;
}

static pier_status collect_certificate(pier__pem_loader *loader, const pier__pem_block *block,
                                       collection *into)
{
    const unsigned char *at = block->data;
    errno = 0;
    X509 *certificate = d2i_X509_AUX(NULL, &at, block->size);
    pier_status status = certificate && at == block->data + block->size
                             ? keep_certificate(loader, into, certificate)
                             : fail_decoding(loader, "the certificate is damaged");
    X509_free(certificate);
    return status;
}

static pier_status collect_revocation_list(pier__pem_loader *loader, const pier__pem_block *block,
                                           X509_STORE *store)
{
    const unsigned char *at = block->data;
    errno = 0;
    X509_CRL *list = d2i_X509_CRL(NULL, &at, block->size);
    if (!list)
        return fail_decoding(loader, "the revocation list is damaged");
    bool is_added = X509_STORE_add_crl(store, list);
    X509_CRL_free(list);
    return is_added ? PIER_OK : pier__pem_fail(loader, PIER_NO_MEMORY, NULL);
}

/* Ignores a block that is neither a certificate nor a revocation list. If ignoring the block would
 * lose certificates, this fails instead. */
static pier_status skip_block(pier__pem_loader *loader, const pier__pem_block *block)
{
    if (strstr(block->label, "PKCS7") || strstr(block->label, "PKCS #7") ||
        strstr(block->label, "PKCS12") || strcmp(block->label, PEM_STRING_CMS) == 0)
        return pier__pem_fail(loader, PIER_BAD_CREDENTIAL,
                              "this PKCS block must be converted to CERTIFICATE blocks");
    const unsigned char *at = block->data;
    errno = 0;
    X509 *certificate = d2i_X509(NULL, &at, block->size);
    if (!certificate && errno != ENOMEM && pier__no_memory_or(PIER_OK) == PIER_OK)
        return PIER_OK;
    pier_status status = certificate ? PIER_BAD_CREDENTIAL : PIER_NO_MEMORY;
    X509_free(certificate);
    return pier__pem_fail(loader, status, "this certificate's label is not CERTIFICATE");
}

static pier_status collect(pier__pem_loader *loader, const pier__pem_block *block, void *context)
{
    collection *into = context;
    if (is_certificate(block))
        return collect_certificate(loader, block, into);
    if (strcmp(block->label, PEM_STRING_X509_CRL) == 0)
        return into->store ? collect_revocation_list(loader, block, into->store) : PIER_OK;
    return skip_block(loader, block);
}

pier_status pier__certificates_read(pier__pem_loader *loader, const pier_pem *pem,
                                    X509_STORE *store, pier__certificates **certificates)
{
    collection all = { *certificates = sk_X509_new_null(), store};
    loader->culprit = pem;
    pier_status status =
        all.certificates ? pier__pem_visit(loader, pem, collect, &all) : PIER_NO_MEMORY;
    if (status == PIER_OK && all.count == 0)
        return pier__pem_fail(loader, PIER_BAD_CREDENTIAL, "there is no certificate in PEM form");
    return status;
}

void pier__certificates_free(pier__certificates *certificates)
{
    sk_X509_pop_free(certificates, X509_free);
}

pier_status pier__roots_read(pier__pem_loader *loader, const char *path, X509_STORE *store,
                             size_t *count)
{
    collection all = {.store = store};
    pier_status status = pier__pem_visit(loader, &(pier_pem){.path = path}, collect, &all);
    *count += all.count;
    return status;
}

typedef struct key_search {
    BIO *blocks; /* the blocks that may hold the key, rewritten as standard PEM */
    bool has_key_block;
    const char *password;
    bool is_encrypted;
} key_search;

/* A candidate block is written back as PEM, because OpenSSL recognises its own key formats, and
 * those of its providers, only in that form. */
static pier_status copy_key_block(pier__pem_loader *loader, const pier__pem_block *block,
                                  void *context)
{
    key_search *search = context;
    search->has_key_block |= strstr(block->label, "PRIVATE KEY") != NULL;
    if (is_certificate(block) ||
        PEM_write_bio(search->blocks, block->label, block->headers, block->data, block->size) > 0)
        return PIER_OK;
    return pier__pem_fail(loader, PIER_NO_MEMORY, NULL);
}

/* OpenSSL's default password callback would prompt on the terminal. */
static int on_password(char *into, int room, int encrypts, void *context)
{
    (void)encrypts;
    key_search *search = context;
    search->is_encrypted = true;
    size_t size = search->password ? strlen(search->password) : SIZE_MAX;
    if (size >= (size_t)room)
        return -1;
    memcpy(into, search->password, size + 1);
    return (int)size;
}

static const char *reason_for_no_key(const key_search *search)
{
    if (search->is_encrypted)
        return search->password ? "the password is wrong, or the key is damaged"
                                : "the key is encrypted, and there is no password";
    return search->has_key_block ? "the key is damaged, or of a type that OpenSSL does not know"
                                 : "there is no private key in PEM form";
}

/* The blocks are read through a read-only BIO, because such a BIO can be rewound. OpenSSL rewinds
 * before it tries its second way of decoding a key. */
static pier_status decode_key(pier__pem_loader *loader, key_search *search, EVP_PKEY **key)
{
    char *data;
    long size = BIO_get_mem_data(search->blocks, &data);
    BIO *text = BIO_new_mem_buf(size > 0 ? data : "", (int)size);
    if (!text)
        return PIER_NO_MEMORY;
    errno = 0;
    *key = PEM_read_bio_PrivateKey(text, NULL, on_password, search);
    BIO_free(text);
    return *key ? PIER_OK : fail_decoding(loader, reason_for_no_key(search));
}

static pier_status read_key(pier__pem_loader *loader, const pier_pem *pem, const char *password,
                            EVP_PKEY **key)
{
    key_search search = {BIO_new(BIO_s_mem()), .password = password};
    loader->culprit = pem;
    pier_status status =
        search.blocks ? pier__pem_visit(loader, pem, copy_key_block, &search) : PIER_NO_MEMORY;
    if (status == PIER_OK)
        status = decode_key(loader, &search, key);
    BIO_free(search.blocks);
    return status;
}

pier_status pier__identity_read(pier__pem_loader *loader, const pier_identity *given,
                                pier__identity *identity)
{
    loader->culprit = &given->certificate;
    if (given->reserved)
        return PIER_UNSUPPORTED;
    pier_status status =
        pier__certificates_read(loader, &given->certificate, NULL, &identity->chain);
    if (status != PIER_OK)
        return status;
    identity->certificate = sk_X509_shift(identity->chain);

    status = read_key(loader, pier__pem_is_set(&given->key) ? &given->key : &given->certificate,
                      given->password, &identity->key);
    if (status != PIER_OK || X509_check_private_key(identity->certificate, identity->key) == 1)
        return status;
    return pier__pem_fail(loader, pier__no_memory_or(PIER_KEY_MISMATCH),
                          "the key is not that of the first certificate");
}

void pier__identity_clear(pier__identity *identity)
{
    X509_free(identity->certificate);
    pier__certificates_free(identity->chain);
    EVP_PKEY_free(identity->key);
}

bool pier__identity_use(const pier__identity *identity, SSL *ssl)
{
    return SSL_use_cert_and_key(ssl, identity->certificate, identity->key, identity->chain, 1) == 1;
}

pier_status pier__identity_check(const pier__identity *identity, SSL_CTX *ssl_ctx)
{
    SSL *ssl = SSL_new(ssl_ctx);
    if (!ssl)
        return PIER_NO_MEMORY;
    bool is_usable = pier__identity_use(identity, ssl);
    SSL_free(ssl);
    return is_usable ? PIER_OK : pier__no_memory_or(PIER_BAD_CREDENTIAL);
}
