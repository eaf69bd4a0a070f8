/* PEM text can be read from pipes as well as from files. */
#include "certificates.h"
#include "files.h"
#include "named_pipe.h"

static pipe_writer *write_text(const char *name, const char *text)
{
    return start_pipe_writer(os_make_named_pipe(name), (pier_bytes){text, strlen(text)}, 100,
                             false);
}

TEST(trust_and_a_certificate_with_its_key_each_come_from_one_pipe)
{
    pier_identity root = ISSUE("root");
    pier_identity own = ISSUE("leaf", "DNS:a.test", .issuer = &root);
    pipe_writer *trust = write_text("trust", root.certificate.text);
    pipe_writer *both = write_text("both", text_of(own.key.text, own.certificate.text));
    pier_identity piped = {{.path = both->pipe.path}};
    pier_tls *client = CLIENT(.trust.path = trust->pipe.path);
    pier_tls *server = SERVER(AS(&piped));
    os_thread_join(trust->thread);
    os_thread_join(both->thread);
    check_exchange(handshake_ok(client, "a.test", server));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        CASE(trust_and_a_certificate_with_its_key_each_come_from_one_pipe),
    };
    return cmocka_run_group_tests(tests, set_up_for_tls, NULL);
}
