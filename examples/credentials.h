/* The files that TLS needs, from the command line to a pier_tls, for a client or a server. */
#ifndef CREDENTIALS_H
#define CREDENTIALS_H

#include "program.h"

typedef struct credentials {
    const char *trust_option; /* set by the program: its name for the option that gives `trust` */
    const char *given;        /* the name of one of the options that were given, or NULL */
    pier_identity identity;
    pier_tls_opts opts;
    const pier_pem *culprit;
    char reason[PIER_TLS_REASON_SIZE];
} credentials;

/* Takes --cert, --key or the trust option, as take_option() does. */
bool credentials_take_option(credentials *self, char ***argument);

typedef pier_status tls_maker(const pier_tls_opts *opts, pier_tls **tls);

/* Completes `opts` and reads the files, by pier_tls_client_new() or pier_tls_server_new(). The
 * caller frees the result. Exits after an error, which it lays on `option` if no file is at fault.
 */
pier_tls *credentials_load(credentials *self, tls_maker *make, const char *option);

/* Says why the files were refused, in one line. That names `subject` if no file is at fault. */
void credentials_print_error(const credentials *self, const char *subject, pier_status status);

#endif
