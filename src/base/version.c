/* The release that the library was built as. */
#include <pier/version.h>

uint32_t pier_version(void)
{
    return PIER_VERSION;
}

const char *pier_version_text(void)
{
    return PIER_VERSION_TEXT;
}
