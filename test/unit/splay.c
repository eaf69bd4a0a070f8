/* Checks the splay tree against an array of flags. */
#include "base/splay.h"
#include "check.h"

enum { KEYS = 300 };

static pier__link nodes[KEYS];
static bool is_in[KEYS];
static size_t comparisons;

static int by_place(const void *key, const pier__link *node)
{
    comparisons++;
    return pier__compare_numbers(*(const size_t *)key, (size_t)(node - nodes));
}

static pier__link *first_from(size_t key)
{
    while (key < KEYS && !is_in[key])
        key++;
    return key < KEYS ? &nodes[key] : NULL;
}

TEST(a_tree_finds_what_an_array_finds_after_any_changes)
{
    pier__splay tree = {0};
    uint64_t seed = 1;
    for (int step = 0; step < 100000; step++) {
        size_t key = random_below(&seed, KEYS);
        pier__link *first = first_from(0);
        switch (random_below(&seed, 8)) {
        case 0:
            assert_ptr_equal(pier__splay_find(&tree, by_place, &key),
                             is_in[key] ? &nodes[key] : NULL);
            break;
        case 1:
            assert_ptr_equal(pier__splay_seek(&tree, by_place, &key), first_from(key));
            break;
        case 2:
            assert_ptr_equal(pier__splay_after(&tree, by_place, &key), first_from(key + 1));
            break;
        case 3:
            assert_ptr_equal(pier__splay_first(&tree), first);
            break;
        case 4:
            assert_ptr_equal(pier__splay_pop(&tree), first);
            is_in[first ? (size_t)(first - nodes) : key] = false;
            break;
        default:
            if (is_in[key])
                assert_ptr_equal(pier__splay_remove(&tree, by_place, &key), &nodes[key]);
            else
                pier__splay_add(&tree, by_place, &key, &nodes[key]);
            is_in[key] = !is_in[key];
        }
        assert_int_equal(pier__splay_empty(&tree), !first_from(0));
    }
}

TEST(keys_that_are_used_in_order_take_a_few_comparisons_each)
{
    pier__splay tree = {0};
    comparisons = 0;
    for (size_t key = 0; key < KEYS; key++)
        pier__splay_add(&tree, by_place, &key, &nodes[key]);
    for (size_t key = 0; key < KEYS; key++)
        assert_ptr_equal(pier__splay_find(&tree, by_place, &key), &nodes[key]);
    assert_in_range(comparisons, KEYS, 8 * KEYS);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_tree_finds_what_an_array_finds_after_any_changes),
        cmocka_unit_test(keys_that_are_used_in_order_take_a_few_comparisons_each),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
