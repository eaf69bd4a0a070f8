/* pier-fetch: downloads many URLs at once, with libcurl on pier's loop.
 *
 * libcurl speaks HTTP, and pier writes the files, so a slow disk never blocks the loop. A transfer
 * is paused while too much of its data is waiting to be written. */
#include "curl_driver.h"
#include "program.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { MAX_UNWRITTEN = 256 * 1024 };

const char program_name[] = "pier-fetch";

static const char help[] =
    "usage: pier-fetch URL FILE [URL FILE]...\n\n"
    "Downloads each HTTP or HTTPS URL into its FILE, all at once. It uses no proxy and follows no\n"
    "redirection. If a download fails, its FILE keeps what had come, and the exit status is 1.\n";

typedef struct download {
    const char *url, *path;
    CURL *transfer;
    pier_file *file;
    uint64_t received, unwritten;
    bool paused, failed;
} download;

typedef struct chunk {
    download *owner;
    size_t size;
    char data[];
} chunk;

static curl_driver driver;
static int exit_status = EXIT_SUCCESS;

/* Records a failure. Only the first failure of each download is printed. */
static void note_failure(download *self, const char *subject, const char *problem)
{
    if (!self->failed)
        print_error(subject, problem);
    self->failed = true;
    exit_status = EXIT_FAILURE;
}

/* It is safe to call this more than once. */
static void end_download(download *self)
{
    if (self->transfer) {
        curl_multi_remove_handle(driver.multi, self->transfer);
        curl_easy_cleanup(self->transfer);
    }
    pier_file_close(self->file, NULL, NULL); /* the close waits for pending writes */
    self->transfer = NULL;
    self->file = NULL;
    self->paused = false;
}

static void abandon(download *self, const char *subject, const char *problem)
{
    note_failure(self, subject, problem);
    end_download(self);
}

static void on_written(void *user, const pier_result *result)
{
    chunk *written = user;
    download *self = written->owner;
    self->unwritten -= written->size;
    free(written);
    if (result->status != PIER_OK) {
        abandon(self, self->path, pier_status_message(result->status));
    } else if (self->paused && self->unwritten <= MAX_UNWRITTEN / 2) {
        self->paused = false;
        CURLcode code = curl_easy_pause(self->transfer, CURLPAUSE_CONT);
        if (code != CURLE_OK)
            abandon(self, self->url, curl_easy_strerror(code));
    }
}

static size_t on_data(char *data, size_t one, size_t size, void *user)
{
    (void)one;
    download *self = user;
    self->paused = self->unwritten >= MAX_UNWRITTEN;
    if (self->paused)
        return CURL_WRITEFUNC_PAUSE;
    chunk *copy = malloc(sizeof *copy + size);
    if (!copy)
        return 0;
    *copy = (chunk){self, size};
    memcpy(copy->data, data, size);
    if (pier_file_write(self->file, copy->data, size, self->received, on_written, copy) < 0) {
        free(copy);
        return 0;
    }
    self->received += size;
    self->unwritten += size;
    return size;
}

static void on_done(CURL *transfer, CURLcode code)
{
    char *user = NULL;
    long reply = 0;
    curl_easy_getinfo(transfer, CURLINFO_PRIVATE, &user);
    curl_easy_getinfo(transfer, CURLINFO_RESPONSE_CODE, &reply);
    download *self = (void *)user;
    char problem[32];
    snprintf(problem, sizeof problem, "HTTP status %ld", reply);
    if (reply >= 300)
        note_failure(self, self->url, problem);
    else if (code != CURLE_OK)
        note_failure(self, self->url, curl_easy_strerror(code));
    end_download(self);
}

static bool start_transfer(download *self)
{
    CURL *transfer = self->transfer = curl_easy_init();
    return transfer && !curl_easy_setopt(transfer, CURLOPT_URL, self->url) &&
           !curl_easy_setopt(transfer, CURLOPT_PROTOCOLS_STR, "http,https") &&
           !curl_easy_setopt(transfer, CURLOPT_PROXY, "") &&
           !curl_easy_setopt(transfer, CURLOPT_FAILONERROR, 1L) &&
           !curl_easy_setopt(transfer, CURLOPT_PRIVATE, self) &&
           !curl_easy_setopt(transfer, CURLOPT_WRITEFUNCTION, on_data) &&
           !curl_easy_setopt(transfer, CURLOPT_WRITEDATA, self) &&
           !curl_multi_add_handle(driver.multi, transfer);
}

static void on_opened(void *user, const pier_result *result)
{
    download *self = user;
    self->file = result->file;
    if (result->status != PIER_OK)
        abandon(self, self->path, pier_status_message(result->status));
    else if (driver.failed || !start_transfer(self))
        abandon(self, self->url, "libcurl cannot start it");
}

static void start_download(download *self, const char *url, const char *path)
{
    *self = (download){url, path};
    pier_op open = pier_file_open(
        loop, path, PIER_FILE_WRITE | PIER_FILE_CREATE | PIER_FILE_TRUNCATE, NULL, on_opened, self);
    if (open < 0)
        abandon(self, path, pier_status_message(open));
}

int main(int argc, char **argv)
{
    if (argc > 1 && is_help(argv[1])) {
        fputs(help, stdout);
        finish(EXIT_SUCCESS);
    }
    if (argc > 1 && argv[1][0] == '-')
        fail(BAD_ARGUMENTS, argv[1], "unknown option; try --help");
    if (argc < 3 || argc % 2 == 0)
        fail(BAD_ARGUMENTS, argc < 2 ? "URL" : "FILE", "is missing; try --help");

    make_loop();
    driver = (curl_driver){loop, on_done};
    if (curl_global_init(CURL_GLOBAL_DEFAULT) != CURLE_OK || !curl_driver_open(&driver))
        fail(EXIT_FAILURE, "libcurl", "cannot be started");
    size_t count = (size_t)argc / 2;
    download *downloads = calloc(count, sizeof *downloads);
    if (!downloads)
        fail(EXIT_FAILURE, "starting", pier_status_message(PIER_NO_MEMORY));
    for (size_t i = 0; i < count; i++)
        start_download(&downloads[i], argv[2 * i + 1], argv[2 * i + 2]);

    pier_loop_run(loop);
    for (size_t i = 0; i < count; i++) {
        if (downloads[i].transfer)
            abandon(&downloads[i], downloads[i].url, "libcurl cannot go on");
    }
    curl_driver_close(&driver);
    pier_loop_free(loop);
    curl_global_cleanup();
    free(downloads);
    return exit_status;
}
