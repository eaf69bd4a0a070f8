/* Pins a module, so that the Windows loader never unloads its code. */
#include "base/pin.h"

#include <windows.h>

void pier__pin_module_at(const void *address)
{
    HMODULE module;
    GetModuleHandleExW(GET_MODULE_HANDLE_EX_FLAG_FROM_ADDRESS | GET_MODULE_HANDLE_EX_FLAG_PIN,
                       address, &module);
}
