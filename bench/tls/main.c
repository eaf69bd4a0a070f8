/* pier-tls-bench [WORD]
 *
 * Compares pier's TLS with blocking OpenSSL, in the rows whose name or group contains WORD.
 * docs/performance.md describes the method. */
#include "measure.h"
#include "rows.h"

#include <pier.h>
#include <sched.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/resource.h>

static const row transfers[] = {
    {"pier sends", &aes_1_3, {[SERVER] = true}},
    {"pier receives by pier_recv", &aes_1_3, {[CLIENT] = true}},
    {"pier receives by pier_read", &aes_1_3, {[CLIENT] = true}, .reads = true},
    {"pier at both ends", &aes_1_3, {true, true}},
    {"pier at both ends, ChaCha20-Poly1305", &chacha_1_3, {true, true}},
    {"pier at both ends, TLS 1.2", &aes_1_2, {true, true}},
    {"pier at both ends, OpenSSL untuned", &aes_1_3, {true, true}, .is_untuned = true},
    {NULL},
};
static const row handshakes[] = {
    {"full", &aes_1_3, {[SERVER] = true}},
    {"resumed", &aes_1_3, {[SERVER] = true}, .resumes = true},
    {NULL},
};
static const row idle[] = {
    {"idle server", &aes_1_3, {[SERVER] = true}},
    {"idle client", &aes_1_3, {[CLIENT] = true}},
    {NULL},
};

typedef struct group {
    const char *title;
    void (*print_heading)(const char *title, const char *peer);
    void (*measure)(const row *work, placement where);
    const row *rows;
    placement where;
} group;

static const group groups[] = {
    {"bulk, one core: CPU, us a MiB", print_heading, measure_transfer, transfers, ONE_CORE},
    {"bulk, two cores: elapsed, us a MiB", print_heading, measure_transfer, transfers, TWO_CORES},
    {"handshakes, one core: server CPU, us each", print_heading, measure_handshakes, handshakes,
     ONE_CORE},
    {"handshakes, two cores: elapsed, us each", print_heading, measure_handshakes, handshakes,
     TWO_CORES},
    {"memory: bytes a connection", print_memory_heading, measure_idle_memory, idle, ANY_CORE},
};

static void print_versions(void)
{
    pier_loop *loop = NULL;
    require(pier_loop_new(NULL, &loop) == PIER_OK, "making a loop");
    printf("pier on %s beside blocking %s. A ratio is OpenSSL's cost divided by pier's.\n",
           pier_loop_backend(loop), OpenSSL_version(OPENSSL_VERSION));
    printf("Each connection is checked to have %s with %s,\nor where its row says so %s, or %s "
           "with %s.\n",
           aes_1_3.version, aes_1_3.cipher, chacha_1_3.cipher, aes_1_2.version, aes_1_2.cipher);
    puts("The certificate is P-256, and the key exchange X25519.");
    pier_loop_free(loop);
}

/* Measures the rows that match `word`, and returns whether there were any. */
static bool measure_group(const group *self, const char *word, bool has_two_cores)
{
    bool any = false;
    for (const row *work = self->rows; work->name; work++) {
        if (!strcasestr(self->title, word) && !strcasestr(work->name, word))
            continue;
        if (!any)
            self->print_heading(self->title, "OpenSSL");
        any = true;
        if (self->where == TWO_CORES && !has_two_cores)
            printf("%-44s needs two cores\n", work->name);
        else
            self->measure(work, self->where);
    }
    return any;
}

int main(int argc, char **argv)
{
    if (argc > 2 || (argc == 2 && argv[1][0] == '-')) {
        puts("usage: pier-tls-bench [WORD]\n\nMeasures the rows whose name or group has WORD, or "
             "all.");
        return strcmp(argv[1], "--help") == 0 ? 0 : 2;
    }
    const char *word = argc == 2 ? argv[1] : "";
    struct rlimit files_limit;
    getrlimit(RLIMIT_NOFILE, &files_limit);
    setrlimit(RLIMIT_NOFILE, &(struct rlimit){files_limit.rlim_max, files_limit.rlim_max});
    setvbuf(stdout, NULL, _IOLBF, 0);
    signal(SIGPIPE, SIG_IGN);
    bool has_two_cores = use_core(1, SCHED_OTHER);
    use_core(-1, SCHED_OTHER);
    watch_openssl_memory();
    prepare_work();
    print_versions();

    bool any = false;
    for (size_t i = 0; i < sizeof groups / sizeof *groups; i++)
        any |= measure_group(&groups[i], word, has_two_cores);
    if (!any)
        fprintf(stderr, "pier-tls-bench: no row or group has \"%s\"\n", word);
    return any ? 0 : 2;
}
