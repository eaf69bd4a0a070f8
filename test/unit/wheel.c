/* Checks the timing wheel against a simple model, over times that are too long for a real test to
 * wait. */
#include "base/wheel.h"
#include "check.h"

#include <string.h>

enum { ENTRIES = 200 };

typedef struct modelled {
    pier__wheel_entry entry;
    pier_time at;
    uint64_t order;
} modelled;

static pier__wheel wheel;
static modelled entries[ENTRIES];

static modelled *first_in_model(void)
{
    modelled *first = &entries[0];
    for (modelled *each = entries; each < entries + ENTRIES; each++) {
        if (each->at < first->at || (each->at == first->at && each->order < first->order))
            first = each;
    }
    return first;
}

static pier_time random_duration(uint64_t *seed, uint32_t bits)
{
    return (pier_time)random_below(seed, 64) << random_below(seed, bits);
}

static void expire(pier_time now)
{
    assert_true(pier__wheel_next(&wheel) <= first_in_model()->at);
    for (modelled *first; (first = first_in_model())->at <= now; first->at = PIER_FOREVER)
        assert_ptr_equal(pier__wheel_pop(&wheel, now), &first->entry);
    assert_null(pier__wheel_pop(&wheel, now));
    assert_true(pier__wheel_next(&wheel) > now);
}

TEST(entries_come_out_when_due_in_order_of_time_and_then_of_setting)
{
    for (uint32_t bits = 1; bits <= 54; bits++) {
        uint64_t seed = bits;
        pier_time now = 0;
        memset(&wheel, 0, sizeof wheel);
        for (size_t i = 0; i < ENTRIES; i++)
            entries[i].at = entries[i].entry.at = PIER_FOREVER;

        for (uint64_t step = 0; step < 3000; step++) {
            modelled *chosen = &entries[random_below(&seed, ENTRIES)];
            chosen->at = random_below(&seed, 8) ? now + random_duration(&seed, bits) : PIER_FOREVER;
            chosen->order = step;
            pier__wheel_set(&wheel, &chosen->entry, chosen->at);
            if (random_below(&seed, 8) == 0) {
                now += random_duration(&seed, bits) / 64;
                expire(now);
            }
        }
        expire(PIER_FOREVER - 1);
        assert_int_equal(wheel.count, 0);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(entries_come_out_when_due_in_order_of_time_and_then_of_setting),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
