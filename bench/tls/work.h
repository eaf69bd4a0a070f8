/* The inputs that all TLS contestants share: the certificate, the cipher and the data. */
#ifndef BENCH_TLS_WORK_H
#define BENCH_TLS_WORK_H

#include <openssl/ssl.h>
#include <stdbool.h>

#define SERVER_NAME "localhost"

/* A self-signed P-256 certificate for SERVER_NAME. */
typedef struct credentials {
    X509 *certificate;
    EVP_PKEY *key;
    const char *certificate_pem, *key_pem;
} credentials;

/* Generates the credentials and the data. Call this before anything else in this header. */
void prepare_work(void);

const credentials *the_credentials(void);

typedef struct suite {
    const char *version, *cipher; /* as a connection reports them */
} suite;

extern const suite aes_1_3, chacha_1_3, aes_1_2;

/* Restricts `context` to the suite `wanted`, and to key exchange by X25519. */
void impose_suite(SSL_CTX *context, const suite *wanted);

void check_suite(const suite *wanted, const char *version, const char *cipher);

/* A transfer repeats NOISE_SIZE bytes of random data. */
enum { NOISE_SIZE = 256 << 10, MESSAGE_SIZE = 64 };

const char *noise_at(size_t position);

/* One end's progress through a transfer. */
typedef struct transfer {
    size_t done, size;
    bool checks_all; /* if false, only the start of each read is checked, which is very cheap */
} transfer;

/* Checks and counts the bytes that a read returned. */
void take_bytes(transfer *self, const void *data, size_t size);

#endif
