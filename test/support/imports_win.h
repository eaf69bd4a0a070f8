/* Wraps the calls that pier's DLLs make into Windows. Wine tolerates mistakes that Windows does
 * not, so a test wraps a call to make it behave as Microsoft documents, or to count it. The test's
 * own calls are not affected, so a wrapper can call the real function by its name. */
#ifndef TEST_IMPORTS_WIN_H
#define TEST_IMPORTS_WIN_H

#include <winsock2.h>

#include <windows.h>

typedef void any_function(void);

/* Sends pier's calls of `name` to `wrapper` until the test ends. The test fails if neither DLL
 * imports that name. It does not compile unless the two functions have the same type. */
#define WRAP_IMPORT(name, wrapper) wrap_import(#name, (any_function *)(1 ? (wrapper) : (name)))
void wrap_import(const char *name, any_function *wrapper);

/* Calls `visit` for each function that a module imports by name, with its entry in the import
 * address table. NULL stands for the program. A module that is not loaded has no imports. */
typedef void import_visitor(const char *name, any_function **entry, void *context);
void visit_imports(const WCHAR *module, import_visitor *visit, void *context);
void visit_piers_imports(import_visitor *visit, void *context);

/* Changes one entry of an import table. The change is not undone when the test ends. */
void replace_import(any_function **entry, any_function *function);

#endif
