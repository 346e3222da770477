#include <Python.h>

#include "framework/core.h"

static PyObject *dot3(PyObject *self, PyObject *args) {
  double a[3], b[3];
  if (!PyArg_ParseTuple(args, "(ddd)(ddd)", a, a + 1, a + 2, b, b + 1, b + 2)) return NULL;
  return PyFloat_FromDouble(framework_dot(a, b, 3));
}

static PyObject *config(PyObject *self, PyObject *args) { return PyUnicode_FromString(framework_config()); }

static PyMethodDef methods[] = {
    {"dot3", dot3, METH_VARARGS, NULL},
    {"config", config, METH_NOARGS, NULL},
    {NULL, NULL, 0, NULL},
};
static struct PyModuleDef definition = {PyModuleDef_HEAD_INIT, "_C", NULL, 0, methods};

PyObject *framework_init_module(void) { return PyModuleDef_Init(&definition); }
