#include <Python.h>

static struct PyModuleDef definition = {PyModuleDef_HEAD_INIT, "_extra"};

PyMODINIT_FUNC PyInit__extra(void) { return PyModuleDef_Init(&definition); }
