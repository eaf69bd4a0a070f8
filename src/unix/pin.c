/* Pinning a module with the dynamic linker, so that its code stays loaded. */
#include "base/pin.h"

#include <dlfcn.h>

/* dladdr() or dlopen() fails for the main program or a statically linked program, neither of which
 * can be unloaded. */
void pier__pin_module_at(const void *address)
{
    Dl_info info;
    if (!dladdr(address, &info))
        return;
    void *module = dlopen(info.dli_fname, RTLD_LAZY | RTLD_NOLOAD | RTLD_NODELETE);
    if (module)
        dlclose(module);
    else
        dlerror(); /* clears the error, so that the application does not see it */
}
