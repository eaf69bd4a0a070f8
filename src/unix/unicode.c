/* Unicode normalisation for host names. The C library converts to lower case. POSIX has no call for
 * canonical composition (NFC), so this file implements it. */
#include "base/unicode.h"

#include "unix/error.h"
#include "unix/open.h"

#include <locale.h>
#include <string.h>
#include <wchar.h>
#include <wctype.h>

#ifdef __APPLE__
#include <xlocale.h>
#define UNICODE_LOCALE "UTF-8"
#else
#define UNICODE_LOCALE "C.UTF-8"
#endif

/* Each entry has a combining mark, the lower-case letters that the mark combines with, and the
 * composed character for each of those letters. */
static const struct {
    uint32_t mark;
    const wchar_t *letters, *composed;
} compositions[] = {
    {0x0300, L"aeinouwyâêôüăēōơưαεηιουωϊϋеиἀἁἐἑἠἡἰἱὀὁὐὑὠὡ",
     L"àèìǹòùẁỳầềồǜằḕṑờừὰὲὴὶὸὺὼῒῢѐѝἂἃἒἓἢἣἲἳὂὃὒὓὢὣ"},
    {0x0301, L"acegiklmnoprsuwyzâåæçêïôõøüăēōũơưαεηιουωϊϋгкἀἁἐἑἠἡἰἱὀὁὐὑὠὡ",
     L"áćéǵíḱĺḿńóṕŕśúẃýźấǻǽḉếḯốṍǿǘắḗṓṹớứάέήίόύώΐΰѓќἄἅἔἕἤἥἴἵὄὅὔὕὤὥ"},
    {0x0302, L"aceghijosuwyzạẹọ", L"âĉêĝĥîĵôŝûŵŷẑậệộ"},
    {0x0303, L"aeinouvyâêôăơư", L"ãẽĩñõũṽỹẫễỗẵỡữ"},
    {0x0304, L"aegiouyäæõöüǫȧȯαιυиуḷṛ", L"āēḡīōūȳǟǣȭȫǖǭǡȱᾱῑῡӣӯḹṝ"},
    {0x0306, L"aegiouȩαιυаежиуạ", L"ăĕğĭŏŭḝᾰῐῠӑӗӂйўặ"},
    {0x0307, L"abcdefghmnoprstwxyzśšṣ", L"ȧḃċḋėḟġḣṁṅȯṗṙṡṫẇẋẏżṥṧṩ"},
    {0x0308, L"aehiotuwxyõūιυаежзиоучыэіәө", L"äëḧïöẗüẅẍÿṏṻϊϋӓёӝӟӥӧӱӵӹӭїӛӫ"},
    {0x0309, L"aeiouyâêôăơư", L"ảẻỉỏủỷẩểổẳởử"},
    {0x030A, L"auwy", L"åůẘẙ"},
    {0x030B, L"ouу", L"őűӳ"},
    {0x030C, L"acdeghijklnorstuzüʒ", L"ǎčďěǧȟǐǰǩľňǒřšťǔžǚǯ"},
    {0x030F, L"aeioruѵ", L"ȁȅȉȍȑȕѷ"},
    {0x0311, L"aeioru", L"ȃȇȋȏȓȗ"},
    {0x0313, L"αεηιορυω", L"ἀἐἠἰὀῤὐὠ"},
    {0x0314, L"αεηιορυω", L"ἁἑἡἱὁῥὑὡ"},
    {0x031B, L"ouòóõùúũọỏụủ", L"ơườớỡừứữợởựử"},
    {0x0323, L"abdehiklmnorstuvwyzâêôăơưṡ", L"ạḅḍẹḥịḳḷṃṇọṛṣṭụṿẉỵẓậệộặợựṩ"},
    {0x0324, L"u", L"ṳ"},
    {0x0325, L"a", L"ḁ"},
    {0x0326, L"st", L"șț"},
    {0x0327, L"cdeghklnrstćĕ", L"çḑȩģḩķļņŗşţḉḝ"},
    {0x0328, L"aeiouō", L"ąęįǫųǭ"},
    {0x032D, L"delntu", L"ḓḙḽṋṱṷ"},
    {0x032E, L"h", L"ḫ"},
    {0x0330, L"eiu", L"ḛḭṵ"},
    {0x0331, L"bdhklnrtz", L"ḇḏẖḵḻṉṟṯẕ"},
    {0x0338, L"←→↔⇐⇔⇒∃∈∋∣∥∼≃≅≈=≡≍<>≤≥≲≳≶≷≺≻⊂⊃⊆⊇⊢⊨⊩⊫≼≽⊑⊒⊲⊳⊴⊵",
     L"↚↛↮⇍⇎⇏∄∉∌∤∦≁≄≇≉≠≢≭≮≯≰≱≴≵≸≹⊀⊁⊄⊅⊈⊉⊬⊭⊮⊯⋠⋡⋢⋣⋪⋫⋬⋭"},
    {0x0342, L"αηιυωϊϋἀἁἠἡἰἱὐὑὠὡ", L"ᾶῆῖῦῶῗῧἆἇἦἧἶἷὖὗὦὧ"},
    {0x0653, L"\u0627", L"\u0622"},
    {0x0654, L"\u0627\u0648\u064A\u06C1\u06D2\u06D5", L"\u0623\u0624\u0626\u06C2\u06D3\u06C0"},
    {0x0655, L"\u0627", L"\u0625"},
    {0x093C, L"\u0928\u0930\u0933", L"\u0929\u0931\u0934"},
    {0x09BE, L"\u09C7", L"\u09CB"},
    {0x09D7, L"\u09C7", L"\u09CC"},
    {0x0B3E, L"\u0B47", L"\u0B4B"},
    {0x0B56, L"\u0B47", L"\u0B48"},
    {0x0B57, L"\u0B47", L"\u0B4C"},
    {0x0BBE, L"\u0BC6\u0BC7", L"\u0BCA\u0BCB"},
    {0x0BD7, L"\u0B92\u0BC6", L"\u0B94\u0BCC"},
    {0x0C56, L"\u0C46", L"\u0C48"},
    {0x0CC2, L"\u0CC6", L"\u0CCA"},
    {0x0CD5, L"\u0CBF\u0CC6\u0CCA", L"\u0CC0\u0CC7\u0CCB"},
    {0x0CD6, L"\u0CC6", L"\u0CC8"},
    {0x0D3E, L"\u0D46\u0D47", L"\u0D4A\u0D4B"},
    {0x0D57, L"\u0D46", L"\u0D4C"},
    {0x0DCA, L"\u0DD9\u0DDC", L"\u0DDA\u0DDD"},
    {0x0DCF, L"\u0DD9", L"\u0DDC"},
    {0x0DDF, L"\u0DD9", L"\u0DDE"},
    {0x102E, L"\u1025", L"\u1026"},
    {0x1B35, L"\u1B05\u1B07\u1B09\u1B0B\u1B0D\u1B11\u1B3A\u1B3C\u1B3E\u1B3F\u1B42",
     L"\u1B06\u1B08\u1B0A\u1B0C\u1B0E\u1B12\u1B3B\u1B3D\u1B40\u1B41\u1B43"},
    {0x3099,
     L"うかきくけこさしすせそたちつてとはひふへほゝウカキクケコサシスセソタチツテトハヒフヘホワヰヱ"
     L"ヲヽ",
     L"ゔがぎぐげござじずぜぞだぢづでどばびぶべぼゞヴガギグゲゴザジズゼゾダヂヅデドバビブベボヷヸヹ"
     L"ヺヾ"},
    {0x309A, L"はひふへほハヒフヘホ", L"ぱぴぷぺぽパピプペポ"},
    {0x110BA, L"\U00011099\U0001109B\U000110A5", L"\U0001109A\U0001109C\U000110AB"},
    {0x11127, L"\U00011131\U00011132", L"\U0001112E\U0001112F"},
    {0x1133E, L"\U00011347", L"\U0001134B"},
    {0x11357, L"\U00011347", L"\U0001134C"},
    {0x114B0, L"\U000114B9", L"\U000114BC"},
    {0x114BA, L"\U000114B9", L"\U000114BB"},
    {0x114BD, L"\U000114B9", L"\U000114BE"},
    {0x115AF, L"\U000115B8\U000115B9", L"\U000115BA\U000115BB"},
    {0x11930, L"\U00011935", L"\U00011938"},
};

/* The canonical combining classes, by which the marks on one letter are sorted. If `ascends` is
 * true, the class increases by one for each code point in the range. */
static const struct {
    uint16_t first, last;
    uint8_t rank;
    bool ascends;
} classes[] = {
    /* Latin, Greek and Cyrillic. */
    {0x300, 0x314, 230},
    {0x316, 0x319, 220},
    {0x31B, 0x31B, 216},
    {0x31C, 0x320, 220},
    {0x321, 0x322, 202},
    {0x323, 0x326, 220},
    {0x327, 0x328, 202},
    {0x329, 0x333, 220},
    {0x338, 0x338, 1},
    {0x342, 0x342, 230},
    /* Hebrew and Arabic. */
    {0x5B0, 0x5B9, 10, true},
    {0x5BA, 0x5BD, 19, true},
    {0x5BF, 0x5BF, 23},
    {0x5C1, 0x5C2, 24, true},
    {0x64B, 0x652, 27, true},
    {0x653, 0x654, 230},
    {0x655, 0x656, 220},
    {0x670, 0x670, 35},
    /* Thai, Lao, Tibetan and Burmese. */
    {0xE38, 0xE39, 103},
    {0xE3A, 0xE3A, 9},
    {0xE48, 0xE4B, 107},
    {0xEB8, 0xEB9, 118},
    {0xEC8, 0xECB, 122},
    {0xF71, 0xF72, 129, true},
    {0xF74, 0xF74, 132},
    {0xF7A, 0xF7D, 130},
    {0x1037, 0x1037, 7},
    {0x1039, 0x103A, 9}};

static const wchar_t nuktas[] = L"\u093C\u09BC\u0A3C\u0ABC\u0B3C\u0C3C\u0CBC";
static const wchar_t viramas[] = L"\u094D\u09CD\u0A4D\u0ACD\u0B4D\u0C4D\u0CCD";

/* Returns the combining class of a code point, which is 0 for a letter. */
static uint32_t class_of(uint32_t point)
{
    enum { NUKTA = 7, VIRAMA = 9 };
    for (size_t i = 0; i < sizeof classes / sizeof *classes; i++) {
        if (point >= classes[i].first && point <= classes[i].last)
            return classes[i].rank + (classes[i].ascends ? point - classes[i].first : 0);
    }
    if (wcschr(nuktas, (wchar_t)point))
        return NUKTA;
    return wcschr(viramas, (wchar_t)point) ? VIRAMA : 0;
}

/* Decomposes the letter at `index` into a letter and its last mark. Returns false if the letter has
 * no mark or the text is full. */
static bool split_letter(pier__code_points *text, size_t index)
{
    for (size_t i = 0; i < sizeof compositions / sizeof *compositions; i++) {
        const wchar_t *found = wcschr(compositions[i].composed, (wchar_t)text->at[index]);
        if (!found || text->count == PIER_HOST_SIZE)
            continue;
        memmove(text->at + index + 1, text->at + index, (text->count++ - index) * sizeof *text->at);
        text->at[index] = (uint32_t)compositions[i].letters[found - compositions[i].composed];
        text->at[index + 1] = compositions[i].mark;
        return true;
    }
    return false;
}

/* Decomposes each letter that is followed by a mark, because that mark may sort before the marks
 * that the letter already contains. */
static void split_marked_letters(pier__code_points *text)
{
    for (size_t i = 0; i + 1 < text->count;)
        i += class_of(text->at[i + 1]) == 0 || !split_letter(text, i);
}

static void order_marks(pier__code_points *text)
{
    for (size_t next = 1; next < text->count; next++) {
        uint32_t mark = text->at[next];
        uint32_t rank = class_of(mark);
        size_t index = next;
        for (; rank > 0 && index > 0 && class_of(text->at[index - 1]) > rank; index--)
            text->at[index] = text->at[index - 1];
        text->at[index] = mark;
    }
}

/* A Hangul syllable consists of a leading consonant, a vowel and a trailing consonant. Trailing
 * consonant 0 means that there is none. */
enum { SYLLABLE_BASE = 0xAC00, LEAD_BASE = 0x1100, VOWEL_BASE = 0x1161, TRAIL_BASE = 0x11A7 };
enum { LEADS = 19, VOWELS = 21, TRAILS = 28, SYLLABLES = LEADS * VOWELS * TRAILS };

/* Returns the code point that is the composition of `letter` and `mark`, or 0 if there is none. */
static uint32_t composite_of(uint32_t letter, uint32_t mark)
{
    if (letter - LEAD_BASE < LEADS && mark - VOWEL_BASE < VOWELS)
        return SYLLABLE_BASE + ((letter - LEAD_BASE) * VOWELS + mark - VOWEL_BASE) * TRAILS;
    if (letter - SYLLABLE_BASE < SYLLABLES && (letter - SYLLABLE_BASE) % TRAILS == 0 &&
        mark > TRAIL_BASE && mark < TRAIL_BASE + TRAILS)
        return letter + mark - TRAIL_BASE;
    for (size_t i = 0; i < sizeof compositions / sizeof *compositions; i++) {
        const wchar_t *letters = compositions[i].letters;
        const wchar_t *found =
            compositions[i].mark == mark ? wcschr(letters, (wchar_t)letter) : NULL;
        if (found)
            return (uint32_t)compositions[i].composed[found - letters];
    }
    return 0;
}

/* A mark combines with its letter, unless a mark of the same class is between them. */
static void compose(pier__code_points *text)
{
    size_t kept = 0;
    size_t letter = 0;
    for (size_t i = 0; i < text->count; i++) {
        uint32_t point = text->at[i];
        uint32_t rank = class_of(point);
        bool is_unblocked = kept > 0 && (letter == kept - 1 || class_of(text->at[kept - 1]) < rank);
        uint32_t both = is_unblocked ? composite_of(text->at[letter], point) : 0;
        if (both) {
            text->at[letter] = both;
        } else {
            letter = rank == 0 ? kept : letter;
            text->at[kept++] = point;
        }
    }
    text->count = kept;
}

/* Returns whether a character can be handled without a locale, because its script has no case or
 * the character is known to be lower case. */
static bool is_known_lower_case(uint32_t point)
{
    static const pier__code_point_range ranges[] = {
        {0, 0x7F},        {0xDF, 0xFF},     {0x300, 0x36F},     {0x3AC, 0x3CE},   {0x430, 0x45F},
        {0x560, 0x109F},  {0x10D0, 0x139F}, {0x1400, 0x1C7F},   {0x2000, 0x20FF}, {0x2190, 0x2BFF},
        {0x2D00, 0xA63F}, {0xA800, 0xFFFF}, {0x1F000, 0x10FFFF}};
    if (pier__code_point_in_ranges(point, ranges, sizeof ranges / sizeof *ranges))
        return true;
    for (size_t i = 0; i < sizeof compositions / sizeof *compositions; i++) {
        if (wcschr(compositions[i].composed, (wchar_t)point))
            return true;
    }
    return wcschr(L"đħıłŋœŧ", (wchar_t)point) != NULL;
}

/* Loads the locale from disk on the first call, and caches it. Sets `*locale` to 0 if the system
 * has no such locale. */
static pier_status get_locale(locale_t *locale)
{
    static _Atomic(locale_t) loaded;
    *locale = loaded;
    if (*locale)
        return PIER_OK;
    /* Check that a descriptor is available. If glibc fails to load a locale for lack of
     * descriptors, it never tries to load that locale again. */
    int spare = pier__open_at(AT_FDCWD, "/dev/null", O_RDONLY, 0);
    if (spare < 0 && pier__is_shortage(pier__status_of(errno)))
        return pier__status_of(errno);
    pier__close_if_open(spare);
    locale_t made = newlocale(LC_CTYPE_MASK, UNICODE_LOCALE, (locale_t)0);
    if (!made)
        return errno == ENOMEM ? PIER_NO_MEMORY : PIER_OK;
    if (atomic_compare_exchange_strong(&loaded, locale, made))
        *locale = made;
    else
        freelocale(made);
    return PIER_OK;
}

pier_status pier__unicode_normalise(pier__code_points *text)
{
    locale_t locale;
    pier_status status = get_locale(&locale);
    if (status != PIER_OK)
        return status;
    for (size_t i = 0; i < text->count; i++) {
        if (locale)
            text->at[i] = (uint32_t)towlower_l((wint_t)text->at[i], locale);
        else if (!is_known_lower_case(text->at[i]))
            return PIER_UNSUPPORTED;
    }
    split_marked_letters(text);
    order_marks(text);
    compose(text);
    return PIER_OK;
}
