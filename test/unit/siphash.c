/* pier-kv's keyed hash. */
#include "siphash.h"
#include "check.h"

/* The key is the bytes 0 to 15, and a message is the bytes from 0 up. The longest is the example of
 * the SipHash paper, and the others are vectors of its authors' reference implementation. */
TEST(siphash_gives_the_published_values)
{
    const struct {
        size_t size;
        uint64_t hash;
    } vectors[] = {
        {0, UINT64_C(0x726fdb47dd0e0e31)},  {1, UINT64_C(0x74f839c593dc67fd)},
        {7, UINT64_C(0xab0200f58b01d137)},  {8, UINT64_C(0x93f5f5799a932462)},
        {15, UINT64_C(0xa129ca6149be45e5)},
    };
    siphash_key key;
    for (size_t i = 0; i < sizeof key.bytes; i++)
        key.bytes[i] = (uint8_t)i;
    for (size_t i = 0; i < COUNT_OF(vectors); i++)
        assert_int_equal(siphash(&key, key.bytes, vectors[i].size), vectors[i].hash);
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(siphash_gives_the_published_values)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
