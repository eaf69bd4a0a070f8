/* Host name matching for certificates. Clients and servers use the same rule.
 *
 * Host names and the names in certificates are converted to one normal form, in which equal names
 * are equal strings. A certificate matches a host name if it contains that name or the wildcard for
 * that name. */
#ifndef PIER_TLS_NAMES_H
#define PIER_TLS_NAMES_H

#include <pier/name.h>

#include <openssl/x509v3.h>

/* Parses `host` as a numeric address, and returns false if it is not one. The scope of `*addr` is
 * always 0. */
bool pier__address_of_host(const char *host, pier_addr *addr);

/* Converts a host name or a numeric address to normal form. A DNS name becomes lower-case ASCII
 * with no trailing dot. If `host` is not valid, returns PIER_BAD_ADDRESS or PIER_INVALID. */
pier_status pier__name_of_host(const char *host, char name[PIER_NAME_SIZE]);

/* Converts an address to normal form, ignoring its port and scope. The result never equals the
 * normal form of a DNS name. */
void pier__name_of_address(pier_addr addr, char name[PIER_NAME_SIZE]);
bool pier__name_is_address(const char *name);

/* Writes the only wildcard that matches `name`. Returns false if no wildcard can match it. */
bool pier__wildcard_for(const char *name, char wildcard[PIER_NAME_SIZE]);

/* Flags for `excluded`: the kinds of name that a caller wants to ignore. */
enum {
    PIER__NO_COMMON_NAME = 1 << 0,
    PIER__NO_FINAL_DOT = 1 << 1, /* names that end with a dot in the certificate */
};

/* Converts a subject alternative name (SAN) to normal form. Returns false if `san` cannot match any
 * host name or address. */
bool pier__name_of_san(const GENERAL_NAME *san, unsigned excluded, char name[PIER_NAME_SIZE]);

/* If a visitor returns any status except PIER_OK, the iteration stops and returns that status. */
typedef pier_status pier__name_visitor(void *context, const char *name);

/* Calls `visit` with the normal form of each name in a certificate that can match a host name or an
 * address. The common name is used only if the certificate has no subject alternative names.
 * Returns PIER_BAD_CREDENTIAL if the names cannot be decoded, or PIER_NO_MEMORY if memory runs
 * out. */
pier_status pier__names_visit(const X509 *certificate, unsigned excluded, pier__name_visitor *visit,
                              void *context);

#endif
