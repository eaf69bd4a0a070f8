/* Detects the version of Windows and its optional functions at run time. */
#include "win/version.h"

#include <stdatomic.h>

pier__any_function *pier__ntdll_function(const char *name)
{
    return (pier__any_function *)GetProcAddress(GetModuleHandleW(L"ntdll.dll"), name);
}

DWORD pier__windows_build(void)
{
    typedef LONG NTAPI version_call(OSVERSIONINFOW * version);
    static _Atomic DWORD build;
    if (!build) {
        OSVERSIONINFOW version = {.dwOSVersionInfoSize = sizeof version};
        version_call *get_version = (version_call *)pier__ntdll_function("RtlGetVersion");
        if (get_version && get_version(&version) == 0)
            build = version.dwBuildNumber;
    }
    return build;
}
