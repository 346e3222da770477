"""The probe's steps."""

from __future__ import annotations

import importlib
import json
import os
import sys
import sysconfig
import traceback
from functools import partial
from typing import Any

from wheelset.commands.init.setuppy.probe import (
    compilers,
    distribution,
    helpers,
    machine,
    processes,
    reads,
    wheel,
)
from wheelset.commands.init.setuppy.probe.journal import Journal
from wheelset.commands.init.setuppy.scenario import Request, Scenario

_LEGACY = "setuptools.build_meta:__legacy__"


def main(request_file: str, report_file: str) -> None:
    with open(request_file, encoding="utf-8") as file:
        fields = json.load(file)
    request = Request(**{**fields, "scenario": Scenario(*fields["scenario"])})
    os.chdir(request.root)
    sys.argv = ["setup.py"]
    # This makes `distutils` setuptools' own copy, which is the one to patch.
    importlib.import_module("setuptools")

    journal = Journal(request, report_file)
    _describe_python(journal)
    watcher = compilers.CompilerWatcher(journal)
    processes.watch(journal, watcher)
    distribution.watch(journal)
    helpers.watch(journal)
    machine.pretend(journal)
    reads.watch(journal)
    try:
        name = _backend(journal).build_wheel(request.wheel_folder)
    except SystemExit as stop:
        _fail(journal, stop)
    except Exception as error:
        _fail(journal, error)
    else:
        journal.end_phase("later")
        wheel.describe(journal, os.path.join(request.wheel_folder, name))
        journal.finish(0)


def _fail(journal: Journal, error: BaseException) -> None:
    if not isinstance(error, SystemExit):
        traceback.print_exception(error)
    elif isinstance(error.code, int):
        journal.finish(error.code)
    else:
        print(error.code, file=sys.stderr)
    journal.finish(1)


def _describe_python(journal: Journal) -> None:
    folders = {name: sysconfig.get_path(name) for name in ("include", "platinclude", "stdlib", "scripts")}
    folders |= {name: sysconfig.get_config_var(name) for name in ("LIBDIR", "LIBPL", "INCLUDEPY")}
    folders |= {"executable": sys.executable, "prefix": sys.prefix, "base_prefix": sys.base_prefix}
    journal.report["python_dirs"] = {name: folder for name, folder in folders.items() if folder}
    journal.report["site_dirs"] = [folder for folder in sys.path if os.path.isdir(folder)]
    journal.report["ext_suffix"] = sysconfig.get_config_var("EXT_SUFFIX")


def _backend(journal: Journal) -> Any:
    """The project's backend, with the module path that an installer would give it."""
    request = journal.request
    build_meta: Any = importlib.import_module("setuptools.build_meta")
    build_meta.exec = partial(_execute_under_its_name, journal)
    # Only the legacy backend puts the project first. At the end it serves those who run `python setup.py`.
    sys.path.append(request.root)
    sys.path[:0] = [os.path.abspath(folder) for folder in request.backend_path]
    name = request.backend or _LEGACY
    if name.startswith("scikit_build_core."):
        return build_meta
    module, _, attribute = name.partition(":")
    backend = importlib.import_module(module)
    for part in filter(None, attribute.split(".")):
        backend = getattr(backend, part)
    return backend


def _execute_under_its_name(journal: Journal, code: str, names: dict[str, Any]) -> None:
    """setuptools runs setup.py as a nameless string, whose lines neither a traceback nor the probe could show."""
    if journal.request.backend_path:
        journal.end_phase("backend")
    try:
        exec(compile(code, names["__file__"], "exec", dont_inherit=True), names)
    except SystemExit as stop:
        if stop.code:
            raise
    if journal.distribution is None:
        journal.finish(0)
