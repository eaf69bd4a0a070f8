/* Normalising host names, addresses and the names in certificates. The rules are those of RFC 9525,
 * and those of curl where the RFC leaves a choice. OpenSSL's rules differ from both, and between
 * its releases. */
#include "tls/names.h"

#include "tls/errors.h"

#include <stdio.h>
#include <string.h>

enum { IPV4_SIZE = 4, IPV6_SIZE = 16 };

static pier_status name_of_domain(const char *domain, char name[PIER_NAME_SIZE])
{
    pier_status status = pier_host_to_ascii(domain, name);
    if (status == PIER_OK && name[strlen(name) - 1] == '.')
        name[strlen(name) - 1] = '\0';
    return status;
}

void pier__name_of_address(pier_addr addr, char name[PIER_NAME_SIZE])
{
    addr.port = 0;
    addr.scope = 0;
    pier_addr_format(&addr, name);
}

bool pier__name_is_address(const char *name)
{
    return strchr(name, ':');
}

/* The IPv6 zone is dropped without being looked up. It is irrelevant to a certificate, and the
 * meaning of a peer's text must not depend on this machine's interfaces. */
bool pier__address_of_host(const char *host, pier_addr *addr)
{
    const char *zone = host ? strchr(host, '%') : NULL;
    if (!zone)
        return pier_addr_parse(host, 0, addr) == PIER_OK;
    char bare[PIER_ADDR_TEXT_SIZE];
    size_t length = (size_t)(zone++ - host);
    if (length + sizeof "%0]" > sizeof bare || !*zone || *zone == ']' || strchr(zone, ':'))
        return false;
    bool is_enclosed = *host == '[' && !memchr(host, ']', length) && strchr(zone, ']');
    snprintf(bare, sizeof bare, "%.*s%%0%s", (int)length, host, is_enclosed ? "]" : "");
    return pier_addr_parse(bare, 0, addr) == PIER_OK;
}

pier_status pier__name_of_host(const char *host, char name[PIER_NAME_SIZE])
{
    pier_addr addr;
    if (!pier__address_of_host(host, &addr))
        return name_of_domain(host, name);
    pier__name_of_address(addr, name);
    return PIER_OK;
}

/* A wildcard must be the whole first label, and at least two labels must follow it. */
bool pier__wildcard_for(const char *name, char wildcard[PIER_NAME_SIZE])
{
    const char *parent = strchr(name, '.');
    if (pier__name_is_address(name) || !parent || !strchr(parent + 1, '.'))
        return false;
    snprintf(wildcard, PIER_NAME_SIZE, "*%s", parent);
    return true;
}

/* Copies a name from a certificate, and adds a terminator. Returns false if the name is empty or
 * too long, or has a zero byte or a non-ASCII byte. With such a byte, a client would read a
 * different name from the one that the issuer checked. */
static bool copy_text(const unsigned char *data, int size, char text[PIER_NAME_SIZE])
{
    if (size <= 0 || size >= PIER_NAME_SIZE)
        return false;
    for (int i = 0; i < size; i++) {
        if (data[i] == 0 || data[i] > 0x7F)
            return false;
        text[i] = (char)data[i];
    }
    text[size] = '\0';
    return true;
}

static bool name_of_pattern(const char *pattern, unsigned excluded, char name[PIER_NAME_SIZE])
{
    if ((excluded & PIER__NO_FINAL_DOT) && pattern[strlen(pattern) - 1] == '.')
        return false;
    if (strncmp(pattern, "*.", 2) != 0)
        return name_of_domain(pattern, name) == PIER_OK;
    char example[PIER_NAME_SIZE];
    char normal[PIER_NAME_SIZE];
    snprintf(example, sizeof example, "a%s", pattern + 1);
    return name_of_domain(example, normal) == PIER_OK && pier__wildcard_for(normal, name);
}

bool pier__name_of_san(const GENERAL_NAME *san, unsigned excluded, char name[PIER_NAME_SIZE])
{
    if (san->type != GEN_DNS && san->type != GEN_IPADD)
        return false;
    const ASN1_STRING *value = GENERAL_NAME_get0_value(san, NULL);
    const unsigned char *data = ASN1_STRING_get0_data(value);
    int size = ASN1_STRING_length(value);
    char pattern[PIER_NAME_SIZE];
    if (san->type == GEN_DNS)
        return copy_text(data, size, pattern) && name_of_pattern(pattern, excluded, name);
    if (size != IPV4_SIZE && size != IPV6_SIZE)
        return false;
    pier_addr addr = {size == IPV4_SIZE ? PIER_IPV4 : PIER_IPV6};
    memcpy(addr.ip, data, (size_t)size);
    pier__name_of_address(addr, name);
    return true;
}

static pier_status visit_sans(const X509 *certificate, unsigned excluded, pier__name_visitor *visit,
                              void *context)
{
    GENERAL_NAMES *all = X509_get_ext_d2i(certificate, NID_subject_alt_name, NULL, NULL);
    pier_status status = all ? PIER_OK : pier__no_memory_or(PIER_BAD_CREDENTIAL);
    for (int i = 0; status == PIER_OK && i < sk_GENERAL_NAME_num(all); i++) {
        char name[PIER_NAME_SIZE];
        if (pier__name_of_san(sk_GENERAL_NAME_value(all, i), excluded, name))
            status = visit(context, name);
    }
    GENERAL_NAMES_free(all);
    return status;
}

/* If there are several common names, the last is the most specific. It can have any of ASN.1's
 * string encodings. */
static pier_status visit_common_name(const X509 *certificate, unsigned excluded,
                                     pier__name_visitor *visit, void *context)
{
    const X509_NAME *subject = X509_get_subject_name(certificate);
    int last = -1;
    for (int next; (next = X509_NAME_get_index_by_NID(subject, NID_commonName, last)) >= 0;)
        last = next;
    if (last < 0)
        return PIER_OK;
    unsigned char *data;
    int size =
        ASN1_STRING_to_UTF8(&data, X509_NAME_ENTRY_get_data(X509_NAME_get_entry(subject, last)));
    if (size < 0)
        return pier__no_memory_or(PIER_BAD_CREDENTIAL);
    char text[PIER_NAME_SIZE];
    char name[PIER_NAME_SIZE];
    bool is_text = copy_text(data, size, text);
    OPENSSL_free(data);

    pier_addr addr;
    if (is_text && pier__address_of_host(text, &addr))
        pier__name_of_address(addr, name);
    else if (!is_text || !name_of_pattern(text, excluded, name))
        return PIER_OK;
    return visit(context, name);
}

pier_status pier__names_visit(const X509 *certificate, unsigned excluded, pier__name_visitor *visit,
                              void *context)
{
    if (X509_get_ext_by_NID(certificate, NID_subject_alt_name, -1) >= 0)
        return visit_sans(certificate, excluded, visit, context);
    return excluded & PIER__NO_COMMON_NAME
               ? PIER_OK
               : visit_common_name(certificate, excluded, visit, context);
}
