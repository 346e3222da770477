"""Watching what is passed to `setup()`, and the phases of the build that follows."""

from __future__ import annotations

import importlib
import json
import os
from typing import Any, cast

from wheelset.commands.init.setuppy.observed import Declared, ObservedFile, ObservedMetadata
from wheelset.commands.init.setuppy.probe.journal import Journal

_METADATA_FIELDS = (
    "name", "version", "description", "long_description", "long_description_content_type", "author", "author_email",
    "maintainer", "maintainer_email", "url", "download_url", "project_urls", "license", "license_expression",
    "license_files", "keywords", "classifiers",
)  # fmt: skip


def watch(journal: Journal) -> None:
    core: Any = importlib.import_module("distutils.core")
    distribution_class: Any = importlib.import_module("distutils.dist").Distribution
    setup = core.setup
    run_commands = distribution_class.run_commands
    run_command = distribution_class.run_command
    arguments: dict[str, Any] = {}

    def setting_up(**given: Any) -> Any:
        arguments.clear()
        arguments.update(given)
        if given.get("rust_extensions"):
            journal.report["other_build"] = "cargo"
            journal.finish(0)
        _take_cmake_arguments(journal, given)
        _make_sources_relative(journal, given.get("ext_modules") or [])
        return setup(**given)

    def running_commands(distribution: Any) -> None:
        if "bdist_wheel" in distribution.commands:
            _begin(journal, distribution, arguments)
        run_commands(distribution)

    def running_command(distribution: Any, name: str) -> None:
        is_first_time = not distribution.have_run.get(name)
        run_command(distribution, name)
        if is_first_time and distribution is journal.distribution and name in ("build_py", "build"):
            journal.end_phase(name)
            journal.report["files"] = _files(journal, distribution)

    core.setup = setting_up
    distribution_class.run_commands = running_commands
    distribution_class.run_command = running_command


def _take_cmake_arguments(journal: Journal, given: dict[str, Any]) -> None:
    taken = {name: given.pop(name) for name in list(given) if name.startswith("cmake_")}
    if not taken:
        return
    journal.report["skbuild"] = journal.report["skbuild"] or "plugin"
    journal.report["skbuild_arguments"] = json.loads(json.dumps(taken, default=_as_json))


def _make_sources_relative(journal: Journal, extensions: list[Any]) -> None:
    """setuptools refuses absolute ones in some versions."""
    for extension in extensions:
        for index, source in enumerate(getattr(extension, "sources", ())):
            if os.path.isabs(source) and journal.is_inside(source):
                extension.sources[index] = os.path.relpath(source)


def _begin(journal: Journal, distribution: Any, arguments: dict[str, Any]) -> None:
    journal.distribution = distribution
    # The build changes the metadata, so a copy is taken now.
    journal.report |= json.loads(json.dumps(_declared(journal, distribution, arguments), default=_as_json))
    if not set(journal.report["setup_requires"]) <= set(journal.request.provided):
        journal.finish(0)
    journal.end_phase("script")

    distribution.set_defaults()
    build = distribution.get_command_obj("build")
    build.ensure_finalized()
    journal.report["build_lib"] = journal.relative(build.build_lib)
    journal.report["build_temp"] = journal.relative(build.build_temp)
    build_py = importlib.import_module("distutils.command.build_py").build_py(distribution)
    build_py.package_dir = distribution.package_dir or {}
    for package in distribution.packages or ():
        folder = build_py.get_package_dir(package)
        journal.report["package_dirs"][package] = journal.relative(folder or ".")
        # scikit-build lets CMake install a whole package.
        if journal.report["skbuild"] and folder:
            os.makedirs(folder, exist_ok=True)


def _declared(journal: Journal, distribution: Any, arguments: dict[str, Any]) -> Declared:
    commands = arguments.get("cmdclass") or {}
    return {
        "opened": list(dict.fromkeys(journal.opened)),
        "commands": {name: _qualified_name(command) for name, command in commands.items()},
        "scm": _scm_options(arguments.get("use_scm_version")),
        "metadata": _metadata(distribution.metadata),
        "python_requires": str(distribution.python_requires or ""),
        "install_requires": _lines(distribution.install_requires),
        "setup_requires": _lines(distribution.setup_requires),
        "extras": {name: _lines(lines) for name, lines in (distribution.extras_require or {}).items()},
        "entry_points": _entry_points(distribution.entry_points or {}),
        "extension_names": [extension.name for extension in distribution.ext_modules or ()],
        "scripts": distribution.scripts,
        "headers": distribution.headers,
        "data_files": distribution.data_files,
    }


def _as_json(value: Any) -> Any:
    if isinstance(value, set | frozenset):
        return sorted(value)
    if callable(value):
        return "<callable>"
    return str(value)


def _qualified_name(command: object) -> str:
    module = getattr(command, "__module__", "")
    name = getattr(command, "__name__", command)
    return f"{module}.{name}"


def _scm_options(use_scm_version: object) -> bool | dict[str, object]:
    if use_scm_version and isinstance(use_scm_version, dict):
        return use_scm_version
    return bool(use_scm_version)


def _metadata(metadata: object) -> ObservedMetadata:
    return cast("ObservedMetadata", {name: getattr(metadata, name, None) for name in _METADATA_FIELDS})


def _lines(value: Any) -> list[str]:
    """The lines of a string or the items of a list, without blank lines and comments."""
    if isinstance(value, str):
        value = value.splitlines()
    lines = [str(line).strip() for line in value or ()]
    return [line for line in lines if line and not line.startswith("#")]


def _entry_points(declared: Any) -> dict[str, dict[str, str]]:
    """Each group's entries, from the text of an INI file or from a dict of lines."""
    if not isinstance(declared, str):
        declared = _entry_points_as_ini(declared)
    groups: dict[str, dict[str, str]] = {}
    entries: dict[str, str] = {}
    for line in _lines(declared):
        if line.startswith("["):
            entries = groups.setdefault(line.strip("[] "), {})
        else:
            name, _, target = line.partition("=")
            entries[name.strip()] = target.strip()
    return groups


def _entry_points_as_ini(groups: dict[str, str | list[object]]) -> str:
    lines = []
    for group, entries in groups.items():
        lines.append(f"[{group}]")
        if isinstance(entries, str):
            lines.append(entries)
        else:
            lines += map(str, entries)
    return "\n".join(lines)


def _files(journal: Journal, distribution: Any) -> list[ObservedFile]:
    command = distribution.get_command_obj("build_py")
    command.ensure_finalized()
    found = [(source, package, f"{module}.py") for package, module, source in command.find_all_modules()]
    if distribution.packages:
        for package, folder, _, names in command.data_files:
            found += [(os.path.join(folder, name), package, name) for name in names]

    files: list[ObservedFile] = []
    for source, package, name in found:
        path = os.path.normpath(os.path.join(*package.split("."), name))
        files.append({"source": journal.relative(source), "path": path.replace(os.sep, "/")})
    return files
