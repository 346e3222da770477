"""Small native sources, and a log of what is compiled."""

import re
from pathlib import Path

from support.commands import run


def shared_library(path, code, *flags, compiler="gcc"):
    """Compile C code to a library whose soname is its file's name."""
    path.parent.mkdir(parents=True, exist_ok=True)
    from_stdin = ["-x", "c", "-", "-x", "none"]
    run(compiler, "-shared", "-fPIC", *from_stdin, "-o", path, f"-Wl,-soname,{path.name}", *flags, input=code)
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
        self.program = folder / "log-launcher"
        self._log = folder / "compilations"
        self.program.write_text(f'#!/bin/sh\nprintf "%s\\n" "$*" >> "{self._log}"\nexec "$@"\n')
        self.program.chmod(0o755)
        self.env = {"WHEELSET_LAUNCHER": self.program}

    def take_lines(self):
        """The command lines since the last call."""
        if not self._log.exists():
            return []
        lines = self._log.read_text().splitlines()
        self._log.unlink()
        return lines

    def take(self):
        """The names of the sources compiled since the last call."""
        sources = []
        for line in self.take_lines():
            match = re.search(r" -c (\S+)", line)
            if match:
                sources.append(Path(match[1]).name)
        return sorted(sources)
