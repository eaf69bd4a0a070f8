/* The system's roots on POSIX: OpenSSL's default file and directories, or those that SSL_CERT_FILE
 * and SSL_CERT_DIR name. Left to itself, OpenSSL would read a directory during handshakes, and
 * take a file that it cannot open or decode for one without roots. */
#include "tls/verify.h"

#include <pier/dir.h>

#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { MAX_HASHED_FILES = 65536 }; /* in one directory */

/* The file, or the list of directories. */
typedef struct source {
    const char *chosen; /* by its variable; else NULL */
    size_t roots;
    bool is_missing; /* or one of the list is */
} source;

/* Only what `openssl rehash` has linked counts: eight hexadecimal digits, a dot and a number. */
static bool is_hash(const char *name)
{
    if (strspn(name, "0123456789abcdef") != 8 || name[8] != '.')
        return false;
    size_t digits = strspn(name + 9, "0123456789");
    return digits > 0 && !name[9 + digits];
}

static bool is_absence(pier_status status)
{
    return status == PIER_NOT_FOUND || status == PIER_NOT_DIRECTORY;
}

typedef struct listing {
    STACK_OF(OPENSSL_STRING) * names;
    pier_status status;
} listing;

static pier_status note_name(const listing *self, const char *name)
{
    if (sk_OPENSSL_STRING_num(self->names) == MAX_HASHED_FILES)
        return PIER_LIMIT;
    char *copy = OPENSSL_strdup(name);
    if (copy && sk_OPENSSL_STRING_push(self->names, copy) > 0)
        return PIER_OK;
    OPENSSL_free(copy);
    return PIER_NO_MEMORY;
}

/* For the opening of the directory, and for each read of it. */
static void on_listed(void *user, const pier_result *result)
{
    listing *self = user;
    pier_status status = result->status;
    for (size_t i = 0; status == PIER_OK && i < result->count; i++) {
        if (is_hash(result->entries[i].name))
            status = note_name(self, result->entries[i].name);
    }
    pier_op next = status == PIER_OK ? pier_dir_read(result->dir, on_listed, self) : status;
    if (next > 0)
        return;
    self->status = next == PIER_END ? PIER_OK : (pier_status)next;
    if (result->dir)
        pier_dir_close(result->dir, NULL, NULL);
}

static pier_status list_hashes(pier__reader *reader, const char *path, listing *into)
{
    pier_status status = into->names ? pier__reader_open(reader) : PIER_NO_MEMORY;
    if (status != PIER_OK)
        return status;
    pier_op op = pier_dir_open(reader->loop, path, on_listed, into);
    status = op < 0 ? (pier_status)op : pier__reader_run(reader);
    return status == PIER_OK ? into->status : status;
}

/* A link whose file is gone is what removing a root leaves, until the next `openssl rehash`. */
static pier_status add_hashed_file(pier__reader *reader, const char *directory, const char *name,
                                   X509_STORE *store, source *from)
{
    char path[PATH_MAX];
    size_t before = from->roots;
    pier_status status = (size_t)snprintf(path, sizeof path, "%s/%s", directory, name) < sizeof path
                             ? pier__roots_read(reader, path, store, &from->roots)
                             : pier__refuse(reader, PIER_BAD_NAME, NULL);
    if (status == PIER_OK && from->roots == before)
        status = pier__refuse(reader, PIER_BAD_CREDENTIAL, "there is no certificate in PEM form");
    reader->path = directory;
    return is_absence(status) ? PIER_OK : status;
}

static void free_name(char *name)
{
    OPENSSL_free(name);
}

static pier_status add_directory(pier__reader *reader, const char *path, X509_STORE *store,
                                 source *from)
{
    listing hashes = {sk_OPENSSL_STRING_new_null()};
    reader->path = path;
    pier_status status = list_hashes(reader, path, &hashes);
    if (status != PIER_OK)
        pier__refuse(reader, status, NULL);
    for (int i = 0; status == PIER_OK && i < sk_OPENSSL_STRING_num(hashes.names); i++)
        status =
            add_hashed_file(reader, path, sk_OPENSSL_STRING_value(hashes.names, i), store, from);
    sk_OPENSSL_STRING_pop_free(hashes.names, free_name);
    return status;
}

/* Few systems have both the file and the directory, so one that is missing is only noted. */
static pier_status allow_absence(pier_status status, source *from)
{
    from->is_missing |= is_absence(status);
    return is_absence(status) ? PIER_OK : status;
}

static pier_status add_directories(pier__reader *reader, X509_STORE *store, source *from)
{
    char *paths = OPENSSL_strdup(from->chosen ? from->chosen : X509_get_default_cert_dir());
    pier_status status = paths ? PIER_OK : pier__refuse(reader, PIER_NO_MEMORY, NULL);
    char *rest = paths;
    for (const char *path; status == PIER_OK && (path = strsep(&rest, ":"));) {
        if (*path)
            status = allow_absence(add_directory(reader, path, store, from), from);
    }
    OPENSSL_free(paths);
    reader->path = NULL;
    return status;
}

static pier_status add_file(pier__reader *reader, X509_STORE *store, source *from)
{
    const char *path = from->chosen ? from->chosen : X509_get_default_cert_file();
    return *path ? allow_absence(pier__roots_read(reader, path, store, &from->roots), from)
                 : PIER_OK;
}

/* To trust one place alone, people point the other variable at nothing. Any other variable that
 * leads nowhere is a mistake, which the roots of the default places would hide. */
static pier_status check_choice(pier__reader *reader, const source *file, const source *directories)
{
    if ((file->chosen && file->roots > 0) || (directories->chosen && directories->roots > 0))
        return PIER_OK;
    if (file->chosen && *file->chosen) {
        reader->path = file->chosen;
        return file->is_missing ? pier__refuse(reader, PIER_NOT_FOUND,
                                               "SSL_CERT_FILE names a file that does not exist")
                                : pier__refuse(reader, PIER_BAD_CREDENTIAL,
                                               "SSL_CERT_FILE names a file with no certificate");
    }
    if (directories->chosen && directories->is_missing) {
        reader->path = directories->chosen;
        return pier__refuse(reader, PIER_NOT_FOUND,
                            "SSL_CERT_DIR names a directory that does not exist");
    }
    return PIER_OK;
}

static const char *variable(const char *name)
{
    return OPENSSL_issetugid() ? NULL : getenv(name);
}

pier_status pier__trust_system(pier__settings *settings, pier__reader *reader, bool is_only_trust)
{
    X509_STORE *store = SSL_CTX_get_cert_store(settings->native);
    source file = {variable(X509_get_default_cert_file_env())};
    source directories = {variable(X509_get_default_cert_dir_env())};
    pier_status status = add_file(reader, store, &file);
    if (status == PIER_OK)
        status = add_directories(reader, store, &directories);
    if (status == PIER_OK)
        status = check_choice(reader, &file, &directories);
    if (status != PIER_OK)
        return status;
    if (is_only_trust && file.roots + directories.roots == 0)
        return pier__refuse(reader, PIER_NOT_FOUND,
                            "the system has no root certificates; install them, or set "
                            "SSL_CERT_FILE");
    *reader->reason = '\0'; /* of a place that was allowed to be missing */
    return PIER_OK;
}
