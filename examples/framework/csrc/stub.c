/* The module is a stub, so that other extensions can link to the bindings as a library. */
#include <Python.h>

PyObject *framework_init_module(void);

PyMODINIT_FUNC PyInit__C(void) { return framework_init_module(); }
