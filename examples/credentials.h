/* Turns the command-line options for certificates and keys into a pier_tls, for a client or a
 * server. */
#ifndef CREDENTIALS_H
#define CREDENTIALS_H

#include "program.h"

typedef struct credentials {
    const char *trust_option; /* set by the program: the name of its option for trusted roots */
    const char *given;        /* the name of one option that was given, or NULL */
    pier_identity identity;
    pier_tls_opts opts;
    const pier_pem *culprit;
    char reason[PIER_TLS_REASON_SIZE];
} credentials;

/* Parses --cert, --key or the trust option, as take_option() does. */
bool credentials_take_option(credentials *self, char ***argument);

typedef pier_status tls_maker(const pier_tls_opts *opts, pier_tls **tls);

/* Fills in `opts`, and reads the files by calling `make`, which is pier_tls_client_new() or
 * pier_tls_server_new(). The caller frees the result. On an error this prints a message and exits.
 * The message names the faulty file, or `option` if no file is at fault. */
pier_tls *credentials_load(credentials *self, tls_maker *make, const char *option);

/* Prints one line that says why the files were rejected. The line names `subject` if no file is at
 * fault. */
void credentials_print_error(const credentials *self, const char *subject, pier_status status);

#endif
