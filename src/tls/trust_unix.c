/* Loading the system's root certificates on POSIX. They are in OpenSSL's default file and
 * directories, or in those that SSL_CERT_FILE and SSL_CERT_DIR name.
 *
 * pier loads them itself for two reasons. OpenSSL would read a directory during handshakes. OpenSSL
 * would also treat a file that it cannot open or decode as a file with no roots. */
#include "tls/verify.h"

#include <pier/dir.h>

#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

enum { MAX_HASHED_FILES = 65536 }; /* in one directory */

/* A source of roots: either the file or the list of directories. */
typedef struct source {
    const char *from_env; /* the value of its environment variable, or NULL */
    size_t roots;
    bool is_missing; /* a directory in the list does not exist */
} source;

/* Only the names that `openssl rehash` creates are used: eight hexadecimal digits, a dot and a
 * number. */
static bool is_hash(const char *name)
{
    if (strspn(name, "0123456789abcdef") != 8 || name[8] != '.')
        return false;
    size_t digits = strspn(name + 9, "0123456789");
    return digits > 0 && !name[9 + digits];
}

static bool is_named_as_certificate(const char *name)
{
    const char *ending = strrchr(name, '.');
    return ending && (strcmp(ending, ".crt") == 0 || strcmp(ending, ".pem") == 0 ||
                      strcmp(ending, ".cer") == 0);
}

static bool is_same_file(const char *directory, const char *name, const char *other)
{
    char path[PATH_MAX];
    struct stat one;
    struct stat two;
    return (size_t)snprintf(path, sizeof path, "%s/%s", directory, name) < sizeof path &&
           stat(path, &one) == 0 && stat(other, &two) == 0 && one.st_dev == two.st_dev &&
           one.st_ino == two.st_ino;
}

static const char *path_of_file(const source *file)
{
    return file->from_env ? file->from_env : X509_get_default_cert_file();
}

static bool is_missing_path(pier_status status)
{
    return status == PIER_NOT_FOUND || status == PIER_NOT_DIRECTORY;
}

typedef struct listing {
    STACK_OF(OPENSSL_STRING) * names;
    const char *path;
    const source *file;
    bool has_unhashed; /* a name ends in .crt, .pem or .cer */
    bool has_the_file; /* one such name refers to `file` */
    pier_status status;
} listing;

static pier_status add_name(listing *self, const char *name)
{
    if (is_named_as_certificate(name)) {
        self->has_unhashed = true;
        self->has_the_file |= is_same_file(self->path, name, path_of_file(self->file));
    }
    if (!is_hash(name))
        return PIER_OK;
    if (sk_OPENSSL_STRING_num(self->names) == MAX_HASHED_FILES)
        return PIER_LIMIT;
    char *copy = OPENSSL_strdup(name);
    if (copy && sk_OPENSSL_STRING_push(self->names, copy) > 0)
        return PIER_OK;
    OPENSSL_free(copy);
    return PIER_NO_MEMORY;
}

/* The callback both for opening the directory and for each read of it. */
static void on_listed(void *user, const pier_result *result)
{
    listing *self = user;
    pier_status status = result->status;
    for (size_t i = 0; status == PIER_OK && i < result->count; i++)
        status = add_name(self, result->entries[i].name);
    pier_op next = status == PIER_OK ? pier_dir_read(result->dir, on_listed, self) : status;
    if (next > 0)
        return;
    self->status = next == PIER_END ? PIER_OK : (pier_status)next;
    if (result->dir)
        pier_dir_close(result->dir, NULL, NULL);
}

static pier_status list_hashes(pier__pem_loader *loader, listing *into)
{
    pier_status status = into->names ? pier__pem_loader_open(loader) : PIER_NO_MEMORY;
    if (status != PIER_OK)
        return status;
    pier_op op = pier_dir_open(loader->loop, into->path, on_listed, into);
    status = op < 0 ? (pier_status)op : pier__pem_loader_run(loader);
    return status == PIER_OK ? into->status : status;
}

/* A dangling symbolic link is ignored. Removing a root leaves such a link until the next `openssl
 * rehash`. */
static pier_status add_hashed_file(pier__pem_loader *loader, const char *directory,
                                   const char *name, X509_STORE *store, source *from)
{
    char path[PATH_MAX];
    size_t before = from->roots;
    pier_status status = (size_t)snprintf(path, sizeof path, "%s/%s", directory, name) < sizeof path
                             ? pier__roots_read(loader, path, store, &from->roots)
                             : pier__pem_fail(loader, PIER_BAD_NAME, NULL);
    if (status == PIER_OK && from->roots == before)
        status = pier__pem_fail(loader, PIER_BAD_CREDENTIAL, "there is no certificate in PEM form");
    loader->path = directory;
    return is_missing_path(status) ? PIER_OK : status;
}

static void free_name(char *name)
{
    OPENSSL_free(name);
}

/* Checks a directory from SSL_CERT_DIR that supplied no root. That is an error if the directory
 * appears to hold certificates, unless it holds the roots file. Some systems keep only that file
 * there. */
static pier_status check_rootless_directory(pier__pem_loader *loader, const listing *found)
{
    if (found->has_the_file || (!found->has_unhashed && sk_OPENSSL_STRING_num(found->names) == 0))
        return PIER_OK;
    return pier__pem_fail(loader, PIER_BAD_CREDENTIAL,
                          "SSL_CERT_DIR names a directory where no hashed name leads to a "
                          "certificate; run `openssl rehash` on it");
}

static pier_status add_directory(pier__pem_loader *loader, const char *path, X509_STORE *store,
                                 source *from, const source *file)
{
    listing found = {sk_OPENSSL_STRING_new_null(), path, file};
    size_t before = from->roots;
    loader->path = path;
    pier_status status = list_hashes(loader, &found);
    if (status != PIER_OK)
        pier__pem_fail(loader, status, NULL);
    for (int i = 0; status == PIER_OK && i < sk_OPENSSL_STRING_num(found.names); i++)
        status =
            add_hashed_file(loader, path, sk_OPENSSL_STRING_value(found.names, i), store, from);
    if (status == PIER_OK && from->from_env && from->roots == before)
        status = check_rootless_directory(loader, &found);
    sk_OPENSSL_STRING_pop_free(found.names, free_name);
    from->is_missing |= is_missing_path(status);
    return is_missing_path(status) ? PIER_OK : status;
}

static pier_status add_directories(pier__pem_loader *loader, X509_STORE *store, source *from,
                                   const source *file)
{
    char *paths = OPENSSL_strdup(from->from_env ? from->from_env : X509_get_default_cert_dir());
    pier_status status = paths ? PIER_OK : pier__pem_fail(loader, PIER_NO_MEMORY, NULL);
    char *rest = paths;
    for (const char *path; status == PIER_OK && (path = strsep(&rest, ":"));) {
        if (*path)
            status = add_directory(loader, path, store, from, file);
    }
    OPENSSL_free(paths);
    loader->path = NULL;
    return status;
}

/* The default file may be missing, because few systems have both that file and the default
 * directory. If SSL_CERT_FILE names a file with no roots, that is a mistake, which the roots from
 * the directories would hide. An empty value and "/dev/null" are accepted as the usual ways to say
 * "no file". */
static pier_status add_file(pier__pem_loader *loader, X509_STORE *store, source *from)
{
    const char *path = path_of_file(from);
    if (!*path || strcmp(path, "/dev/null") == 0)
        return PIER_OK;
    pier_status status = pier__roots_read(loader, path, store, &from->roots);
    if (is_missing_path(status))
        return from->from_env ? pier__pem_fail(loader, PIER_NOT_FOUND,
                                               "SSL_CERT_FILE names a file that does not exist")
                              : PIER_OK;
    if (status == PIER_OK && from->from_env && from->roots == 0)
        return pier__pem_fail(loader, PIER_BAD_CREDENTIAL,
                              "SSL_CERT_FILE names a file with no certificate");
    return status;
}

/* To trust only one file, people set SSL_CERT_DIR to a directory that does not exist. If
 * SSL_CERT_FILE supplied no roots, a missing directory is a mistake, which the roots from the
 * default file would hide. */
static pier_status check_missing_directory(pier__pem_loader *loader, const source *file,
                                           const source *directories)
{
    if (!directories->from_env || !directories->is_missing || directories->roots > 0 ||
        (file->from_env && file->roots > 0))
        return PIER_OK;
    loader->path = directories->from_env;
    return pier__pem_fail(loader, PIER_NOT_FOUND,
                          "SSL_CERT_DIR names a directory that does not exist");
}

static const char *read_env(const char *name)
{
    return OPENSSL_issetugid() ? NULL : getenv(name);
}

pier_status pier__trust_system(pier__settings *settings, pier__pem_loader *loader,
                               bool is_only_trust)
{
    X509_STORE *store = SSL_CTX_get_cert_store(settings->ssl_ctx);
    source file = {read_env(X509_get_default_cert_file_env())};
    source directories = {read_env(X509_get_default_cert_dir_env())};
    pier_status status = add_file(loader, store, &file);
    if (status == PIER_OK)
        status = add_directories(loader, store, &directories, &file);
    if (status == PIER_OK)
        status = check_missing_directory(loader, &file, &directories);
    if (status != PIER_OK)
        return status;
    if (is_only_trust && file.roots + directories.roots == 0)
        return pier__pem_fail(loader, PIER_NOT_FOUND,
                              "the system has no root certificates; install them, or set "
                              "SSL_CERT_FILE");
    *loader->reason = '\0'; /* a path that may be missing can have left a reason */
    return PIER_OK;
}
