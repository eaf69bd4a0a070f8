/* Translates the console's input records to characters. In raw mode, the console has already
 * translated special keys to escape sequences, with one record for each character. */
#include "win/console_keys.h"

/* A flag in dwControlKeyState. The user entered the character as a number (an Alt code) in the
 * console's code page. */
enum { FROM_CODE_PAGE = 0x04000000 };

static bool is_character_key(WORD key)
{
    return (key >= '0' && key <= 'Z') || key >= VK_OEM_1;
}

/* A record's character is 0 both for NUL and for "no character", so NUL is recognised by its key.
 *
 * A record that the console generated for an escape sequence has no scan code. On older consoles it
 * has no virtual key either. On newer consoles it has the key that types NUL in the user's layout.
 * Ctrl with Alt is AltGr, which can begin an accented character. */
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
    /* A character that is entered as an Alt code arrives with the release of Alt. */
    if (key->wVirtualKeyCode != VK_MENU || !unit)
        return nothing;
    return (pier__keystroke){key->dwControlKeyState & FROM_CODE_PAGE ? from_code_page(unit) : unit,
                             1};
}
