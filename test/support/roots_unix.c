/* Sets the system's roots for this process only, through OpenSSL's environment variables. */
#include "certificates.h"

#include <stdlib.h>

const int system_trust_ways = 2;
const bool copies_system_roots = true;

void trust_in_system(const pier_identity *root, int way, bool trusts)
{
    const char *variable = way == 0 ? "SSL_CERT_FILE" : "SSL_CERT_DIR";
    const char *name = way == 0 ? "roots.pem" : "0123abcd.0";
    if (way == DISABLED_TRUST)
        name = "0123abcd.0.disabled";
    if (!trusts) {
        assert_true(os_remove(path_of(name)) && unsetenv(variable) == 0);
        return;
    }
    make_file(name, root->certificate.text, strlen(root->certificate.text));
    assert_int_equal(setenv(variable, path_of(way == 0 ? name : "."), 1), 0);
}
