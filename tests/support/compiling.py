"""Small native sources, and a log of what is compiled."""

import re
from pathlib import Path

from support.commands import run


def shared_library(path, code, *flags, compiler="gcc"):
    path.parent.mkdir(parents=True, exist_ok=True)
    run(
        compiler,
        "-shared",
        "-fPIC",
        "-x",
        "c",
        "-",
        "-x",
        "none",
        "-o",
        path,
        f"-Wl,-soname,{path.name}",
        *flags,
        input=code,
    )
    return path


def module_source(name, expression="42", before=""):
    """C for an extension module whose `value()` returns an integer expression."""
    return f"""#include <Python.h>
{before}
static PyObject *value(PyObject *self, PyObject *args) {{ return PyLong_FromLong({expression}); }}
static PyMethodDef methods[] = {{{{"value", value, METH_NOARGS, NULL}}, {{NULL, NULL, 0, NULL}}}};
static struct PyModuleDef definition = {{PyModuleDef_HEAD_INIT, "{name}", NULL, 0, methods}};
PyMODINIT_FUNC PyInit_{name}(void) {{ return PyModuleDef_Init(&definition); }}
"""


class CompilerLog:
    """A launcher that notes each compilation."""

    def __init__(self, folder):
        self.program, self._log = folder / "log-launcher", folder / "compilations"
        self.program.write_text(f'#!/bin/sh\nprintf "%s\\n" "$*" >> "{self._log}"\nexec "$@"\n')
        self.program.chmod(0o755)
        self.env = {"WHEELSET_LAUNCHER": self.program}

    def take_lines(self):
        lines = self._log.read_text().splitlines() if self._log.exists() else []
        self._log.unlink(missing_ok=True)
        return lines

    def take(self):
        """The names of the sources compiled since the last call."""
        return sorted(
            Path(match[1]).name for line in self.take_lines() if (match := re.search(r" -c (\S+)", line))
        )
