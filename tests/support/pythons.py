"""Pythons from conda-forge and CMakes from PyPI, kept between runs."""

import sys

from support.commands import run
from support.downloads import DOWNLOADS
from support.platforms import conda


def python_prefix(version, platform="linux-64"):
    """`version` is such as 3.15 or 3.15t."""
    abi = f"python_abi=*=*_cp{version.replace('.', '')}"
    package = f"python={version.removesuffix('t')}"
    return conda(platform, abi, package=package, name=f"{platform}-python-{version}")


def python(version):
    return python_prefix(version) / "bin/python"


def cmake_folder(version):
    """The folder that holds the program."""
    folder = DOWNLOADS / f"cmake-{version}"
    if not folder.exists():
        run(sys.executable, "-m", "pip", "install", "-q", "--target", folder, f"cmake=={version}")
    return folder / "cmake/data/bin"


def export_hook_source(name):
    """C for a module as PEP 793 defines it, which suits abi3t. `target()` gives Py_TARGET_ABI3T."""
    return f"""#include <Python.h>
#ifndef Py_TARGET_ABI3T
#define Py_TARGET_ABI3T 0
#endif
static PyObject *value(PyObject *self, PyObject *args) {{ return PyLong_FromLong(42); }}
static PyObject *target(PyObject *self, PyObject *args) {{ return PyLong_FromLong(Py_TARGET_ABI3T); }}
static PyMethodDef methods[] = {{{{"value", value, METH_NOARGS}}, {{"target", target, METH_NOARGS}}, {{NULL}}}};
PyABIInfo_VAR(abi);
static PySlot slots[] = {{
    PySlot_STATIC_DATA(Py_mod_abi, &abi),
    PySlot_STATIC_DATA(Py_mod_methods, methods),
    PySlot_DATA(Py_mod_gil, Py_MOD_GIL_NOT_USED),
    PySlot_END,
}};
PyMODEXPORT_FUNC PyModExport_{name}(void) {{ return slots; }}
"""
