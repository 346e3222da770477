#include <Python.h>

#include "core.h"

static PyObject *value(PyObject *self, PyObject *args) { return PyLong_FromLong(answer()); }
static PyMethodDef methods[] = {{"value", value, METH_NOARGS, NULL}, {NULL, NULL, 0, NULL}};
static struct PyModuleDef definition = {PyModuleDef_HEAD_INIT, "_native", NULL, 0, methods};
PyMODINIT_FUNC PyInit__native(void) { return PyModuleDef_Init(&definition); }
