/* Keeping code loaded, with the dynamic linker. */
#include "base/pin.h"

#include <dlfcn.h>

/* Both calls fail for the program itself or a static one, which nothing can unload. */
void pier__pin_module_at(const void *address)
{
    Dl_info info;
    if (!dladdr(address, &info))
        return;
    void *module = dlopen(info.dli_fname, RTLD_LAZY | RTLD_NOLOAD | RTLD_NODELETE);
    if (module)
        dlclose(module);
    else
        dlerror(); /* so that the program does not take the error for its own */
}
