/* Loads the certificates and keys that the command line names. */
#include "credentials.h"

#include <stdio.h>
#include <stdlib.h>

bool credentials_take_option(credentials *self, char ***argument)
{
    if (take_option(argument, "--cert", &self->identity.certificate.path))
        self->given = "--cert";
    else if (take_option(argument, "--key", &self->identity.key.path))
        self->given = "--key";
    else if (take_option(argument, self->trust_option, &self->opts.trust.path))
        self->given = self->trust_option;
    else
        return false;
    return true;
}

void credentials_print_error(const credentials *self, const char *subject, pier_status status)
{
    /* Add the reason when it says more: the line in a damaged file, or the name of a system
     * file. */
    bool adds = *self->reason && (status == PIER_BAD_CREDENTIAL || !self->culprit);
    char problem[2 * PIER_TLS_REASON_SIZE];
    snprintf(problem, sizeof problem, "%s%s%s%s", pier_status_message(status), adds ? " (" : "",
             adds ? self->reason : "", adds ? ")" : "");
    print_error(self->culprit ? self->culprit->path : subject, problem);
}

pier_tls *credentials_load(credentials *self, tls_maker *make, const char *option)
{
    if (self->identity.certificate.path) {
        self->opts.identities = &self->identity;
        self->opts.identity_count = 1;
    } else if (self->identity.key.path) {
        fail(BAD_ARGUMENTS, "--key", "needs --cert");
    }
    self->opts.size = sizeof self->opts;
    self->opts.culprit = &self->culprit;
    self->opts.reason = self->reason;

    pier_tls *tls;
    pier_status status = make(&self->opts, &tls);
    if (status == PIER_UNSUPPORTED && !self->culprit)
        fail(BAD_ARGUMENTS, option, "needs a build with OpenSSL");
    if (status != PIER_OK) {
        credentials_print_error(self, option, status);
        finish(self->culprit ? BAD_ARGUMENTS : EXIT_FAILURE);
    }
    return tls;
}
