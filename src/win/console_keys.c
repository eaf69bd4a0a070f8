/* What the console's input records type. In raw mode the console itself has turned special keys
 * into escape sequences, with a record for each character. */
#include "win/console_keys.h"

/* In dwControlKeyState: the character was entered by its number in the console's code page. */
enum { FROM_CODE_PAGE = 0x04000000 };

static bool is_character_key(WORD key)
{
    return (key >= '0' && key <= 'Z') || key >= VK_OEM_1;
}

/* A character of 0 also means "none", so NUL is known by its key. A record that the console made
 * for an escape sequence has no scan code. Older consoles give it no key either, and newer ones the
 * key that types NUL in the user's layout. Ctrl with Alt is AltGr, which begins accents. */
static bool types_nul(const KEY_EVENT_RECORD *key)
{
    bool control = key->dwControlKeyState & (LEFT_CTRL_PRESSED | RIGHT_CTRL_PRESSED);
    bool alt = key->dwControlKeyState & (LEFT_ALT_PRESSED | RIGHT_ALT_PRESSED);
    WORD code = key->wVirtualKeyCode;
    if (code == VK_SPACE)
        return control && !alt;
    if (key->uChar.UnicodeChar)
        return false;
    if (key->wVirtualScanCode == 0)
        return code == 0 || (control && is_character_key(code));
    return control && !alt && code == '2';
}

static WCHAR from_code_page(WCHAR number)
{
    const char bytes[] = {(char)(number >> 8), (char)number};
    int size = number >> 8 ? 2 : 1;
    WCHAR unit = number;
    MultiByteToWideChar(GetConsoleCP(), 0, bytes + 2 - size, size, &unit, 1);
    return unit;
}

pier__keystroke pier__keystroke_of(const INPUT_RECORD *record)
{
    const pier__keystroke nothing = {0};
    const KEY_EVENT_RECORD *key = &record->Event.KeyEvent;
    if (record->EventType != KEY_EVENT)
        return nothing;
    WCHAR unit = key->uChar.UnicodeChar;
    if (key->bKeyDown) {
        WORD repeat_count = key->wRepeatCount ? key->wRepeatCount : 1;
        if (types_nul(key))
            return (pier__keystroke){0, repeat_count};
        return unit ? (pier__keystroke){unit, repeat_count} : nothing;
    }
    /* A character that is entered by its number comes with the release of Alt. */
    if (key->wVirtualKeyCode != VK_MENU || !unit)
        return nothing;
    return (pier__keystroke){key->dwControlKeyState & FROM_CODE_PAGE ? from_code_page(unit) : unit,
                             1};
}
