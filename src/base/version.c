/* The version of the library at run time. */
#include <pier/version.h>

uint32_t pier_version(void)
{
    return PIER_VERSION;
}

const char *pier_version_text(void)
{
    return PIER_VERSION_TEXT;
}
