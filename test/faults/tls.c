/* Scenarios of TLS. */
#include "certificates.h"
#include "children.h"
#include "files.h"
#include "steps.h"

static pier_identity identity;
static pier_tls *client_settings, *server_settings;

static void make_settings(void)
{
    identity = ISSUE("server", "DNS:localhost");
    client_settings = CLIENT(.trust = identity.certificate);
    server_settings = SERVER(AS(&identity));
    handshake_ok(client_settings, "localhost", server_settings);
}

static void tls_settings_are_made(void)
{
    static const char *const protocols[] = {"h2", NULL};
    pier_tls *tls;
    DO(pier_tls_server_new(PIER_OPTS(pier_tls_opts, AS(&identity), .protocols = protocols), &tls));
    pier_tls_free(tls);
    DO(pier_tls_client_new(PIER_OPTS(pier_tls_opts, .trust = identity.certificate), &tls));
    pier_tls_free(tls);
}

/* This uses a memory pair, because every layer handles a socket's faults in the same way. */
static pair secure_pair(void)
{
    pair ends;
    DO(pier_memory_pair(loop, &ends.client, &ends.server));
    pier_op client = START(pier_tls_start(ends.client, client_settings, "localhost", RECORD));
    pier_op server = START(pier_tls_accept(ends.server, server_settings, RECORD));
    ends.client = FINISH(client)->stream;
    ends.server = FINISH(server)->stream;
    return ends;
}

static void tls_carries_a_conversation(void)
{
    pair ends = secure_pair();
    pier_tls_info info = {sizeof info};
    DO(pier_tls_get_info(ends.client, &info));
    assert_string_equal(info.peer, "CN=server");
    exchange_through_layers(ends);
}

static void forget_variables(void *unused)
{
    (void)unused;
    os_set_variable("SSL_CERT_FILE", NULL);
    os_set_variable("SSL_CERT_DIR", NULL);
}

static const char *own_roots;

/* The root that the handshake needs is the last to be read. */
static void make_root_files(void)
{
    make_settings();
    const char *other = ISSUE("other").certificate.text;
    make_text("roots.pem", other);
    make_directory("hashed");
    make_text("hashed/0123abcd.0", text_of(other, identity.certificate.text));
    os_set_variable("SSL_CERT_FILE", path_of("roots.pem"));
    os_set_variable("SSL_CERT_DIR", path_of("hashed"));
    at_end_of_test(forget_variables, NULL);
    own_roots = copies_system_roots ? NULL : path_of("hashed/0123abcd.0");
}

static void an_update_that_succeeds_has_read_every_root(void)
{
    DO(pier_tls_update(client_settings, PIER_OPTS(pier_tls_opts, .trust.path = own_roots)));
    secure_pair();
}

const scenario tls_scenarios[] = {
    SCENARIO(tls_settings_are_made, make_settings),
    SCENARIO(tls_carries_a_conversation, make_settings),
    SCENARIO(an_update_that_succeeds_has_read_every_root, make_root_files),
    {0},
};
