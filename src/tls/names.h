/* The one rule by which a certificate is for a host, on a client and on a server.
 *
 * Hosts and the names in certificates are both brought into one normal form, in which equal names
 * are equal strings. A certificate is for a host if it has the host's name, or its wildcard. */
#ifndef PIER_TLS_NAMES_H
#define PIER_TLS_NAMES_H

#include <pier/name.h>

#include <openssl/x509v3.h>

/* Returns false unless `host` is a numeric address. Its scope is always 0. */
bool pier__address_of_host(const char *host, pier_addr *addr);

/* A DNS name becomes lower-case ASCII with no final dot. PIER_BAD_ADDRESS, PIER_INVALID. */
pier_status pier__name_of_host(const char *host, char name[PIER_NAME_SIZE]);

/* No DNS name has the normal form of an address. The port and the scope do not count. */
void pier__name_of_address(pier_addr addr, char name[PIER_NAME_SIZE]);
bool pier__name_is_address(const char *name);

/* Writes the only wildcard that stands for `name`. Returns false if there is none. */
bool pier__wildcard_for(const char *name, char wildcard[PIER_NAME_SIZE]);

/* Kinds of name that a caller can leave out. */
enum {
    PIER__NO_COMMON_NAME = 1 << 0,
    PIER__NO_FINAL_DOT = 1 << 1, /* names that the certificate spells with one */
};

/* Returns false if `san` is for no host. */
bool pier__name_of_san(const GENERAL_NAME *san, unsigned excluded, char name[PIER_NAME_SIZE]);

/* Any status but PIER_OK ends the visits, and is their result. */
typedef pier_status pier__name_visitor(void *context, const char *name);

/* Visits each of a certificate's names that a host could have, in normal form. PIER_NO_MEMORY.
 * PIER_BAD_CREDENTIAL: its alternative names cannot be decoded. */
pier_status pier__names_visit(const X509 *certificate, unsigned excluded, pier__name_visitor *visit,
                              void *context);

#endif
