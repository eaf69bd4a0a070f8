/* Different spellings of a host name. Only the scripted resolver is used. */
#include "network.h"

#include <locale.h>
#include <stdio.h>

#define SOFT_HYPHEN "\u00AD"
#define NON_JOINER "\u200C"
#define JOINER "\u200D"

typedef struct spelling {
    const char *written, *ascii;
} spelling;

static void assert_spellings(const spelling *all, size_t count)
{
    answer_with(&resolver->both, "127.0.0.1");
    for (const spelling *each = all; each < all + count; each++) {
        char name[PIER_NAME_SIZE];
        pier_host_to_ascii(each->written, name);
        assert_string_equal(name, each->ascii);
        await_ok(pier_resolve(loop, each->written, 80, 0, RECORD));
        assert_string_equal(resolver->name, each->ascii);
    }
}

static void assert_refused(const char *const *hosts, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        char text[PIER_HOST_SIZE];
        if (pier_host_to_ascii(hosts[i], text) != PIER_BAD_ADDRESS ||
            pier_host_split(hosts[i], 80, text, &(uint16_t){0}) != PIER_BAD_ADDRESS ||
            pier_resolve(loop, hosts[i], 80, 0, RECORD) != PIER_BAD_ADDRESS)
            fail_msg("taken for a name: number %d", (int)i);
    }
}

static char *repeated(const char *first, const char *text, size_t times)
{
    char *all = scratch(strlen(first) + strlen(text) * times + 1);
    char *end = all + sprintf(all, "%s", first);
    while (times-- > 0)
        end += sprintf(end, "%s", text);
    return all;
}

/* The expected values in this file come from Python's punycode codec, applied to the normalised
 * forms. */
static const spelling capitals[] = {
    {"ÄRZTE.Test", "xn--rzte-koa.test"},   {"ПРИМЕР.test", "xn--e1afmkfd.test"},
    {"ΟΔΟΣ.test", "xn--pxavbq.test"},      {"Οδος.test", "xn--pxavbm.test"},
    {"İI.test", "xn--ii-rub.test"},        {"Iı.test", "xn--i-fka.test"},
    {"STRAẞE.test", "xn--strae-oqa.test"}, {"Straße.test", "xn--strae-oqa.test"},
    {"ŁÓDŹ.test", "xn--d-uga0v4h.test"},   {"ԱՐԱ.test", "xn--y9aa6g.test"},
    {"\u13A0.test", "xn--58d.test"}, /* Cherokee stays in capitals */
    {"\U00010400.test", "xn--hj8c.test"},  {"XN--RZTE-KOA.TEST.", "xn--rzte-koa.test."},
};

TEST(a_capital_of_any_script_makes_no_other_name)
{
    assert_spellings(capitals, COUNT_OF(capitals));
}

TEST(the_locale_makes_no_difference_and_stays_as_it_is)
{
    const char *const locales[] = {"tr_TR.UTF-8", "Turkish", "C.UTF-8", "C"};
    for (size_t i = 0; i < COUNT_OF(locales); i++) {
        const char *set = setlocale(LC_CTYPE, locales[i]);
        const char *before = repeated(set ? set : setlocale(LC_CTYPE, NULL), "", 0);
        assert_spellings(capitals, COUNT_OF(capitals));
        assert_string_equal(setlocale(LC_CTYPE, NULL), before);
    }
}

TEST(decomposed_letters_are_composed)
{
    const spelling all[] = {
        {"A\u0308rzte.test", "xn--rzte-koa.test"},
        {"vie\u0323\u0302t.test", "xn--vit-5kz.test"},
        {"vie\u0302\u0323t.test", "xn--vit-5kz.test"},
        {"vi\u00EA\u0323t.test", "xn--vit-5kz.test"},
        {"a" SOFT_HYPHEN "\u0308rzte.test", "xn--rzte-koa.test"},
        {"a\u0305\u0308.test", "xn--a-5bbj.test"}, /* the first combining mark blocks the second */
        {"\u1112\u1161\u11AB\u1100\u116E\u11A8.test", "xn--3e0b707e.test"},
        {"\uD558\u11AB\uAD6D.test", "xn--3e0b707e.test"},
        {"\U00011131\U00011127.test", "xn--q80d.test"},
        {"\u304B\u3099.test", "xn--v8j.test"},
        {"\u0995\u09C7\u09BE.test", "xn--p5b2i.test"},
        {"\u09DF.test", "xn--g6b0a.test"}, /* a composition exclusion */
        {"\u0E19\u0E49\u0E33.test", "xn--q3c4c8cq.test"},
    };
    assert_spellings(all, COUNT_OF(all));
}

TEST(other_widths_and_other_dots_become_the_plain_ones)
{
    const spelling all[] = {
        {"ｐｉｅｒ－Ｘ１．ｔｅｓｔ", "pier-x1.test"},
        {"例え。テスト。", "xn--r8jz45g.xn--zckzah."},
        {"ｶﾞｲﾄﾞ｡ﾃｽﾄ", "xn--eckp2g.xn--zckzah"},
        {"ｘｎ--ｒｚｔｅ-koa.test", "xn--rzte-koa.test"},
    };
    assert_spellings(all, COUNT_OF(all));
}

TEST(invisible_characters_from_a_paste_are_dropped)
{
    const spelling all[] = {
        {"\uFEFFpi" SOFT_HYPHEN "er\u200B.te\u2060st", "pier.test"},
        {"pier.test.\u200B", "pier.test."},
        {"\u2693\uFE0F.test", "xn--r7h.test"},
    };
    assert_spellings(all, COUNT_OF(all));
}

TEST(a_joiner_that_shapes_letters_is_kept)
{
    const spelling kept[] = {
        {"\u0646\u0627\u0645\u0647" NON_JOINER "\u0627\u06CC.test", "xn--mgba3gch31f060k.test"},
        {"\u0DC1\u0DCA" JOINER "\u0DBB\u0DD3.test", "xn--10cl1a0b660p.test"},
    };
    assert_spellings(kept, COUNT_OF(kept));
}

TEST(what_has_no_plain_form_is_refused)
{
    const char *const hosts[] = {/* Spaces, separators and controls. */
                                 "a\u2003b", "a\u3000b", "a\u1680b", "a\u2028b", "a\u200Eb",
                                 /* Compatibility forms. */
                                 "\u01C6", "a\u2122", "a\u00B2", "\U0001D400", "\u337F",
                                 /* A private-use character, noncharacters, the replacement
                                  * character and a tag. */
                                 "a\uE000", "a\uFFFF", "a\U0010FFFF", "a\uFFFD", "a\U000E0041",
                                 /* These map to a URL's punctuation, or contain a dot. */
                                 "a／b", "a：80", "me＠a", "a\u2100", "＊.a", "a\u2024b",
                                 "a\uFE12b", "\u2488test",
                                 /* Labels that are empty or half encoded. */
                                 SOFT_HYPHEN, "a.\u200B.b", "a。。b", "xn--ü.test"};
    assert_refused(hosts, COUNT_OF(hosts));
}

TEST(no_spelling_hides_an_address_in_a_name)
{
    const char *const hosts[] = {"１２７.１",         "127。1",      "０Ｘ７ｆ.１",
                                 "０１７７.0.0.１",   "0x7f.\u2460", "127.1\u200B",
                                 "１２７．０．０．１"};
    assert_refused(hosts, COUNT_OF(hosts));
}

TEST(the_limits_apply_to_the_plain_form_and_the_text_has_its_own)
{
    const spelling longest[] = {
        {repeated("", "Ａ", 63), repeated("", "a", 63)},
        {repeated("", "a\u0308", 57), repeated("xn--4c", "a", 57)},
        {repeated("a", SOFT_HYPHEN, PIER_HOST_SIZE / 2 - 1), "a"},
    };
    assert_spellings(longest, COUNT_OF(longest));
    const char *const too_long[] = {repeated("", "Ａ", 64), repeated("", "İ", 511),
                                    repeated("a", "\u0301\u0323", 255),
                                    repeated("ab", SOFT_HYPHEN, PIER_HOST_SIZE / 2 - 1)};
    assert_refused(too_long, COUNT_OF(too_long));
}

/* This must be the first case, because a system may read its tables from disk only once. */
TEST(a_shortage_of_descriptors_never_makes_another_name)
{
    char name[PIER_NAME_SIZE];
    SKIP_UNLESS(os_forbid_new_descriptors(), "descriptors cannot be made to run out here");
    pier_status status = pier_host_to_ascii(capitals->written, name);
    assert_string_equal(name, status == PIER_NO_DESCRIPTORS ? "" : capitals->ascii);
    os_restore_limits();
    assert_spellings(capitals, 1);
}

TEST(a_connect_takes_any_spelling)
{
    pier_listener *listener = listen_on("127.0.0.1", NULL);
    answer_with(&resolver->both, "127.0.0.1");
    await_ok(pier_connect(loop, "A\u0308rzte。ＴＥＳＴ", port_of(listener), NULL, RECORD));
    RUN_UNTIL(resolver->single.asked == resolver->single.answered);
    assert_string_equal(resolver->name, "xn--rzte-koa.test");
}

TEST(marks_can_be_typed_in_any_order)
{
    const spelling all[] = {
        {"vi\u1EBF\u0323t.test", "xn--vit-ldc3666a.test"},
        {"\u0E1B\u0E48\u0E39.test", "xn--s3c4d0b.test"},
        {"\u0645\u062D\u0645\u0651\u064E\u062F.test", "xn--sgbe8db9bs.test"},
        {"\u1014\u103A\u1037.test", "xn--7id4ej.test"},
        {"\u05E9\u05C1\u05B8\u05DC.test", "xn--gdbs5f3b.test"},
        {"\u0915\u094D\u093C.test", "xn--11b2f4b.test"},
        {"a\u0301\u0316.test", "xn--1ca44i.test"},
    };
    assert_spellings(all, COUNT_OF(all));
}

TEST(ligatures_and_signs_become_their_letters)
{
    const spelling all[] = {
        {"o\uFB03ce.test", "office.test"},   {"\u0133s.test", "ijs.test"},
        {"\u212Aelvin.test", "kelvin.test"}, {"\u00B5m.test", "xn--m-lmb.test"},
        {"\u095B.test", "xn--81b8d.test"},   {"\u1F71.test", "xn--hxa.test"},
    };
    assert_spellings(all, COUNT_OF(all));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        SCRIPTED_CASE(a_shortage_of_descriptors_never_makes_another_name),
        SCRIPTED_CASE(a_capital_of_any_script_makes_no_other_name),
        SCRIPTED_CASE(the_locale_makes_no_difference_and_stays_as_it_is),
        SCRIPTED_CASE(decomposed_letters_are_composed),
        SCRIPTED_CASE(other_widths_and_other_dots_become_the_plain_ones),
        SCRIPTED_CASE(invisible_characters_from_a_paste_are_dropped),
        SCRIPTED_CASE(a_joiner_that_shapes_letters_is_kept),
        SCRIPTED_CASE(what_has_no_plain_form_is_refused),
        SCRIPTED_CASE(no_spelling_hides_an_address_in_a_name),
        SCRIPTED_CASE(the_limits_apply_to_the_plain_form_and_the_text_has_its_own),
        SCRIPTED_CASE(a_connect_takes_any_spelling),
        SCRIPTED_CASE(marks_can_be_typed_in_any_order),
        SCRIPTED_CASE(ligatures_and_signs_become_their_letters),
    };
    return cmocka_run_group_tests(tests, warm_up_network, NULL);
}
