/* A stub that replaces certificates.c in a build without OpenSSL. */
#include "layers.h"

pair with_tls(pair ends)
{
    fail_msg("%s", "this build has no TLS");
    return ends;
}
