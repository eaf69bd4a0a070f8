/* A PEM parser that tolerates what editors, shells and concatenation do to files.
 *
 * OpenSSL's parser treats any text that it does not recognise as a comment, so one stray byte
 * before a BEGIN line silently drops a certificate. This parser accepts any text encoding and white
 * space, and reports an error if the text between blocks contains the remains of a block. */
#include "tls/pem.h"

#include <openssl/crypto.h>
#include <openssl/evp.h>

#include <stdio.h>
#include <string.h>

#define DASHES "-----"
#define BEGIN DASHES "BEGIN "
#define BEGIN_IN_BASE64 "LS0tLS1CRUdJTi"
#define BLANKS " \t"
#define BASE64 "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/="

enum { LABEL_SIZE = 64, HEADERS_SIZE = 256, BASE64_LINE = 64 };

typedef struct parser {
    pier__pem_loader *loader; /* `loader->line` is the line number of `at` */
    char *at;
    unsigned char *decoded; /* a buffer as large as the whole text */
    size_t end_line;        /* the line on which the previous block ended */
    bool may_have_der;
} parser;

static pier_status fail(const parser *self, const char *why)
{
    return pier__pem_fail(self->loader, PIER_BAD_CREDENTIAL, why);
}

static bool starts_with(const char *text, const char *start)
{
    return strncmp(text, start, strlen(start)) == 0;
}

static void advance(parser *self, size_t count)
{
    for (; count > 0; count--)
        self->loader->line += *self->at++ == '\n';
}

/* Copies `bytes` to a string with LF line endings. Everything that matters in PEM is ASCII, so
 * dropping zero bytes decodes UTF-16 in both byte orders, even if it is concatenated with UTF-8.
 * The copy also drops the bytes of byte order marks and no-break spaces, and the Ctrl-Z that the
 * Windows `copy` command appends.
 *
 * Returns false if there is a run of zero bytes that no encoding explains, such as a crash leaves
 * in a file. A run at the very end is accepted as padding. If that run has truncated a block, the
 * missing END line is detected later. */
static bool copy_as_ascii(pier_bytes bytes, char *text)
{
    enum { MAX_ZEROS = 3 };
    size_t zeros = 0;
    char previous = '\0';
    for (size_t i = 0; i < bytes.size; i++) {
        char byte = ((const char *)bytes.data)[i];
        if (byte && zeros > MAX_ZEROS)
            return false;
        zeros = byte ? 0 : zeros + 1;
        if (!byte || strchr("\xEF\xBB\xBF\xFE\xFF\xC2\xA0\x1A", byte))
            continue;
        if (byte == '\r')
            *text++ = '\n';
        else if (byte != '\n' || previous != '\r')
            *text++ = byte;
        previous = byte;
    }
    *text = '\0';
    return true;
}

/* A comment in UTF-16 can contain the bytes that DER begins with, so this looks for more evidence.
 * A certificate contains object identifiers under the X.500 arc or the US arc. A bare RSA key
 * contains a version followed by an integer. */
static bool has_der_contents(const char *text)
{
    return strstr(text, "\x06\x03\x55") || strstr(text, "\x2A\x86\x48") ||
           strstr(text, "\x02\x01\x02");
}

/* A certificate or an RSA key in DER form begins with a SEQUENCE that has a two-byte length. A
 * small certificate has a one-byte length, which copy_as_ascii() may have dropped, followed by
 * another SEQUENCE. */
static bool has_der(const char *line)
{
    const char *large = strstr(line, "\x30\x82");
    const char *small = strstr(line, "\x30\x81");
    return (large && large[2] > 0 && large[2] < ' ') ||
           (small && small[small[2] & 0x80 ? 3 : 2] == '\x30');
}

/* In base64, a DER certificate or key begins with "MI". */
static bool starts_with_base64_der(const char *text)
{
    return starts_with(text, "MI") && strspn(text, BASE64) >= BASE64_LINE;
}

/* Returns whether one line contains both a BEGIN marker and its base64 data. */
static bool has_folded_block(const char *text)
{
    for (text = strstr(text, BEGIN); text; text = strstr(text + 1, "MI")) {
        if (starts_with_base64_der(text))
            return true;
    }
    return false;
}

/* Only the labels that pier loads count. A line with another label is a decorative banner. */
static bool is_damaged_boundary(const char *line)
{
    return (strstr(line, "--BEGIN") || strstr(line, "--END")) &&
           (strstr(line, "CERTIFICATE--") || strstr(line, "CRL--") || strstr(line, "PKCS7--") ||
            strstr(line, "PRIVATE KEY--"));
}

/* If line endings have been turned into spaces, a comment swallows the blocks that follow it. A
 * block counts as deliberately commented out only if nothing except the comment mark precedes it on
 * its line. */
static bool hides_block(const char *comment, bool starts_line)
{
    const char *text = comment + strspn(comment, "#" BLANKS);
    return has_folded_block(starts_line && *text ? text + 1 : text);
}

/* Checks a line between blocks, or the rest of a block's END line. Returns an error message, or
 * NULL if the text is harmless. */
static const char *error_in_line(const char *line, bool is_whole)
{
    if (*line == '#')
        return hides_block(line, is_whole) ? "a comment runs into a block; a line end is missing"
                                           : NULL;
    if (is_damaged_boundary(line))
        return "this BEGIN or END line is damaged, or belongs to no block";
    if (starts_with_base64_der(line))
        return "the BEGIN line before this base64 is missing or damaged";
    if (strstr(line, BEGIN_IN_BASE64))
        return "this is PEM that was encoded in base64 again, and must be decoded";
    if (strlen(line) > strlen(DASHES) && starts_with(BEGIN, line))
        return "this BEGIN line is cut short";
    return NULL;
}

static pier_status skip_line(parser *self)
{
    size_t size = strcspn(self->at, "\n");
    char end = self->at[size];
    self->at[size] = '\0';
    const char *fault = self->may_have_der && has_der(self->at)
                            ? "this is binary DER, which must be converted to PEM"
                            : error_in_line(self->at, self->loader->line != self->end_line);
    self->at[size] = end;
    if (fault)
        return fail(self, fault);
    advance(self, size);
    return PIER_OK;
}

static pier_status read_label(parser *self, char label[LABEL_SIZE])
{
    advance(self, strlen(BEGIN));
    const char *end = strstr(self->at, DASHES);
    size_t size = end ? (size_t)(end - self->at) : SIZE_MAX;
    if (size >= LABEL_SIZE || memchr(self->at, '\n', size))
        return fail(self, "this BEGIN line is damaged");
    memcpy(label, self->at, size);
    label[size] = '\0';
    advance(self, size + strlen(DASHES));
    return PIER_OK;
}

static pier_status read_headers(parser *self, char headers[HEADERS_SIZE])
{
    for (size_t used = 0;;) {
        advance(self, strspn(self->at, BLANKS "\n"));
        headers[used] = '\0';
        if (!starts_with(self->at, "Proc-Type:") && !starts_with(self->at, "DEK-Info:"))
            return PIER_OK;
        size_t size = strcspn(self->at, "\n");
        if (used + size + 1 >= HEADERS_SIZE)
            return fail(self, "this header is too long");
        memcpy(headers + used, self->at, size);
        used += size;
        headers[used++] = '\n';
        advance(self, size);
    }
}

static pier_status read_end(parser *self, const char *label)
{
    char end[LABEL_SIZE + sizeof DASHES "END " DASHES];
    snprintf(end, sizeof end, DASHES "END %s" DASHES, label);
    if (starts_with(self->at, end)) {
        advance(self, strlen(end));
        return PIER_OK;
    }
    return fail(self, !*self->at || starts_with(self->at, "--")
                          ? "the block's END line is missing or damaged"
                          : "the block has a character that is not base64");
}

static pier_status decode(const parser *self, const char *base64, size_t size, long *decoded_size)
{
    EVP_ENCODE_CTX *decoder = EVP_ENCODE_CTX_new();
    if (!decoder)
        return pier__pem_fail(self->loader, PIER_NO_MEMORY, NULL);
    int most = 0;
    int rest = 0;
    EVP_DecodeInit(decoder);
    bool is_decoded = EVP_DecodeUpdate(decoder, self->decoded, &most, (const unsigned char *)base64,
                                       (int)size) >= 0 &&
                      EVP_DecodeFinal(decoder, self->decoded + most, &rest) >= 0;
    EVP_ENCODE_CTX_free(decoder);
    *decoded_size = most + rest;
    return is_decoded && *decoded_size > 0 ? PIER_OK : fail(self, "the block is damaged");
}

static pier_status read_block(parser *self, pier__pem_visitor *visit, void *context)
{
    char label[LABEL_SIZE];
    char headers[HEADERS_SIZE];
    size_t first_line = self->loader->line;
    pier_status status = read_label(self, label);
    if (status == PIER_OK)
        status = read_headers(self, headers);
    if (status != PIER_OK)
        return status;
    const char *base64 = self->at;
    size_t size = strspn(base64, BASE64 BLANKS "\n");
    advance(self, size);
    status = read_end(self, label);
    if (status != PIER_OK)
        return status;

    self->end_line = self->loader->line;
    self->loader->line = first_line;
    pier__pem_block block = {label, headers, self->decoded};
    status = decode(self, base64, size, &block.size);
    if (status == PIER_OK)
        status = visit(self->loader, &block, context);
    self->loader->line = self->end_line;
    return status;
}

static pier_status parse(parser *self, pier__pem_visitor *visit, void *context)
{
    pier_status status = PIER_OK;
    for (self->loader->line = 1; status == PIER_OK && *self->at;) {
        advance(self, strspn(self->at, BLANKS "\n"));
        status = starts_with(self->at, BEGIN) ? read_block(self, visit, context) : skip_line(self);
    }
    self->loader->line = 0;
    return status;
}

static pier_status visit_bytes(pier__pem_loader *loader, pier_bytes bytes, pier__pem_visitor *visit,
                               void *context)
{
    size_t room = bytes.size + 1;
    char *text = OPENSSL_malloc(2 * room);
    if (!text)
        return pier__pem_fail(loader, PIER_NO_MEMORY, NULL);
    parser self = {loader, text, (unsigned char *)text + room};
    bool is_text = copy_as_ascii(bytes, text);
    bool may_be_utf16 = bytes.size > 0 && memchr(bytes.data, 0, bytes.size);
    self.may_have_der = is_text && (!may_be_utf16 || has_der_contents(text));
    pier_status status =
        is_text ? parse(&self, visit, context)
                : fail(&self, "this has a run of zero bytes, so it is damaged or is not PEM text");
    OPENSSL_clear_free(text, 2 * room);
    return status;
}

pier_status pier__pem_visit(pier__pem_loader *loader, const pier_pem *pem, pier__pem_visitor *visit,
                            void *context)
{
    loader->path = pem->path;
    if (!!pem->path + !!pem->text + !!pem->data != 1 || (pem->size && !pem->data))
        return pier__pem_fail(loader, PIER_INVALID, "set one of path, text, and data with size");
    pier_bytes bytes = {pem->data, pem->size};
    if (pem->text)
        bytes = (pier_bytes){pem->text, strlen(pem->text)};
    pier_status status = bytes.size > PIER_MAX_PEM ? PIER_TOO_LARGE : PIER_OK;
    if (pem->path)
        status = pier__pem_loader_load(loader, pem->path, &bytes);
    return status == PIER_OK ? visit_bytes(loader, bytes, visit, context)
                             : pier__pem_fail(loader, status, NULL);
}
