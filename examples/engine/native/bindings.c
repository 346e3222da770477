#include <Python.h>

#include "engine.h"

static PyObject *call(PyObject *self, PyObject *argument) {
  long token = PyLong_AsLong(argument);
  return token == -1 && PyErr_Occurred() ? NULL : PyLong_FromLong(next_token(token));
}

static PyMethodDef methods[] = {{"next_token", call, METH_O, NULL}, {NULL, NULL, 0, NULL}};
static struct PyModuleDef definition = {PyModuleDef_HEAD_INIT, "bindings", NULL, 0, methods};

PyMODINIT_FUNC PyInit_bindings(void) { return PyModuleDef_Init(&definition); }
