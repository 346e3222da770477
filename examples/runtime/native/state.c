#include <Python.h>

long runtime_scale(long value, long factor);

static PyObject *scale(PyObject *self, PyObject *args) {
  long value, factor;
  return PyArg_ParseTuple(args, "ll", &value, &factor) ? PyLong_FromLong(runtime_scale(value, factor)) : NULL;
}

static PyMethodDef methods[] = {{"scale", scale, METH_VARARGS, NULL}, {NULL, NULL, 0, NULL}};
static struct PyModuleDef definition = {PyModuleDef_HEAD_INIT, "runtime_state", NULL, 0, methods};

PyMODINIT_FUNC PyInit_runtime_state(void) { return PyModuleDef_Init(&definition); }
