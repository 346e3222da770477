"""Turning Cython, SWIG and cffi sources into C and C++.

All of that comes before any compiling, since it decides the compilers' flags and writes headers for other sources.
"""

from __future__ import annotations

import json
import os
import re
import shutil
from pathlib import Path
from typing import NamedTuple

from wheelset.host import process, report, storage
from wheelset.host.errors import WheelsetError
from wheelset.host.fingerprints import UNSETTLED, changed_at, digest_of, now_in, stamp_of
from wheelset.host.languages import CFFI, CXX, CYTHON, SWIG, C, language_of
from wheelset.produce.build import Build
from wheelset.produce.extensions.declared import apply_declared
from wheelset.produce.extensions.failures import Failures
from wheelset.produce.extensions.graph import Graph
from wheelset.produce.extensions.recipe import Recipe, Source, short_name
from wheelset.produce.extensions.runner import run_graph
from wheelset.produce.inputs.globs import matches_of
from wheelset.produce.ninja.spelling import relative
from wheelset.produce.produced import Produced
from wheelset.resolve.extension_languages import builder_variable
from wheelset.target import tools
from wheelset.wheel.names import requirement_name

_SCRIPT = "translator.py"
_SWIG_MODULE = re.compile(rb"^\s*%module\b", re.MULTILINE)


class _Translation(NamedTuple):
    recipe: Recipe
    source: Source
    folder: Path
    """For all that the translator writes."""

    @property
    def result(self) -> Path:
        return self.folder / "result.json"


def translations_folder(build: Build) -> Path:
    return build.build_dir.extensions / "translated"


def translate_sources(build: Build, recipes: list[Recipe], failures: Failures) -> Produced:
    """Put C and C++ in the place of such sources in the recipes, and return what was read to make it."""
    folder = translations_folder(build)
    translations = [
        _Translation(recipe, source, folder / short_name(build, recipe, source.path))
        for recipe in recipes
        for source in _take_translatable(recipe)
    ]
    if not translations:
        storage.remove_tree(folder)
        return Produced()

    # In an isolated build, wheelset's own copy has a new path each time.
    storage.write_if_changed(folder / _SCRIPT, Path(__file__).with_name(_SCRIPT).read_text(encoding="utf-8"))
    produced = Produced()
    graph = Graph(build.plan.root, folder, gpu_jobs=1)
    for translation in translations:
        with failures.of(translation.recipe.extension.name):
            if translation.source.language == CFFI:
                produced.add(_run_builder(build, translation))
            else:
                _add_step(build, graph, translation, translations)
    produced.add(run_graph(build, graph, failures, "translating the extensions' sources"))

    done = [item for item in translations if item.recipe.extension.name not in failures]
    for translation in done:
        with failures.of(translation.recipe.extension.name):
            _apply(build, translation)
    _offer_headers(build, recipes, done)
    return produced


def _take_translatable(recipe: Recipe) -> list[Source]:
    taken = [source for source in recipe.sources if source.language in (CYTHON, SWIG, CFFI)]
    recipe.sources = [source for source in recipe.sources if source not in taken]
    recipe.include_dirs += [source.path.parent for source in taken if source.language != CFFI]
    interfaces = [source for source in taken if source.language == SWIG]
    modules = [source for source in interfaces if _SWIG_MODULE.search(source.path.read_bytes())]
    if not modules:
        return taken
    # A glob also matches the interfaces that are only included.
    return [source for source in taken if source in modules or source not in interfaces]


def _command(build: Build, translation: _Translation, arguments: list[str]) -> list[str]:
    root = build.plan.root
    script = relative(translations_folder(build) / _SCRIPT, root)
    source = translation.source
    files = [relative(translation.folder, root), relative(source.path, root)]
    return [build.target.python.executable, script, source.language.name, *files, *arguments]


def _add_step(build: Build, graph: Graph, translation: _Translation, others: list[_Translation]) -> None:
    recipe, source, folder = translation
    root = build.plan.root
    flags = [build.expand(flag) for flag in recipe.own_flags(source.language)]
    flags += [f"-I{relative(path, root)}" for path in dict.fromkeys([*recipe.include_dirs, root])]
    is_alone = (
        sum(other.recipe is recipe and other.source.language == source.language for other in others) == 1
    )
    implicit = []
    if source.language == SWIG:
        arguments = _swig_arguments(build, recipe, flags, is_alone=is_alone)
    else:
        arguments = _cython_arguments(recipe, source.path, flags, is_alone=is_alone)
        # This file holds Cython's version, so an upgrade translates again.
        version_file = build.distribution("cython").site / "Cython/Shadow.py"
        implicit = [version_file] if version_file.exists() else []

    variables = {
        "title": f"translating {relative(source.path, root)}",
        "dependencies": relative(folder / "result.d", root),
    }
    command = _command(build, translation, arguments)
    graph.add("gcc", translation.result, [source.path], command, variables, implicit)
    graph.add_target(recipe.extension.name, translation.result)


def _cython_arguments(recipe: Recipe, source: Path, flags: list[str], *, is_alone: bool) -> list[str]:
    arguments = list(flags)
    # Cython itself reads this directive only above the first line of code.
    if b"distutils:language=c++" in source.read_bytes()[:2000].replace(b" ", b""):
        arguments.append("--cplus")
    if is_alone or source.stem == recipe.module:
        arguments += ["--module-name", recipe.extension.name]
    return arguments


def _swig_arguments(build: Build, recipe: Recipe, flags: list[str], *, is_alone: bool) -> list[str]:
    arguments = [build.tool("swig", tools.SWIG, f"building {recipe.extension.name}").path, *flags]
    if recipe.has(CXX) and not recipe.has(C) and "-c++" not in flags:
        arguments.append("-c++")
    if is_alone and "-interface" not in flags:
        arguments += ["-interface", recipe.module]
    # SWIG must see the declarations that the compiler will. It refuses a macro that is defined twice.
    defined = {flag.partition("=")[0] for flag in flags}
    for name, value in recipe.defines.items():
        if f"-D{name}" not in defined:
            arguments.append(f"-D{name}={int(value) if isinstance(value, bool) else value}")
    return arguments


def _run_builder(build: Build, translation: _Translation) -> Produced:
    """A builder may ask pkg-config or anything else, so it always runs. Only what has changed is compiled again."""
    recipe, source, folder = translation
    root = build.plan.root
    build.distribution("cffi")
    _check_requires_cffi(build, recipe)
    draft = translation._replace(folder=build.build_dir.scratch / folder.name)
    arguments = [builder_variable(recipe.extension, source.path), recipe.extension.name]
    env = {**build.toolchain.env, "PYTHONDONTWRITEBYTECODE": "1", "WHEELSET_REBUILDING": "1"}
    started = now_in(build.build_dir.scratch)
    what = f"the cffi builder {relative(source.path, root)}"
    process.run(_command(build, draft, arguments), what=what, env=env, cwd=root)
    _update_folder(folder, draft.folder)

    result = json.loads(translation.result.read_bytes())
    tree = build.sources.with_sources([str(source.path)])
    inputs = {path: digest_of(path) for path in result["read"] if tree.holds(path)}
    inputs |= {path: UNSETTLED for path in inputs if changed_at(stamp_of(path)) > started}
    return Produced(
        inputs=inputs,
        generated=set(filter(tree.holds, result["written"])),
        globs={glob: matches_of(glob) for glob in result["globs"] if tree.holds(glob)},
        variables=set(result["variables"]),
    )


def _check_requires_cffi(build: Build, recipe: Recipe) -> None:
    if "cffi" not in map(requirement_name, build.plan.main.requirements):
        report.warn(
            f"{recipe.extension.name} cannot be imported without cffi, which the wheel does not require",
            'add "cffi" to project.dependencies',
        )


def _update_folder(folder: Path, draft: Path) -> None:
    """Make `folder` hold the files of `draft`. One that is unchanged keeps its date."""
    folder.mkdir(parents=True, exist_ok=True)
    for name in {*os.listdir(folder), *os.listdir(draft)}:
        if not (draft / name).exists():
            (folder / name).unlink()
        elif digest_of(draft / name) != digest_of(folder / name):
            shutil.copyfile(draft / name, folder / name)


def _apply(build: Build, translation: _Translation) -> None:
    recipe, source, folder = translation
    result = json.loads(translation.result.read_bytes())
    modules = sorted(folder.glob("*.py"))
    recipe.python_modules += modules
    if result["output"] is None:
        return
    if folder / f"{recipe.module}.py" in modules:
        raise WheelsetError(
            f"SWIG writes {recipe.module}.py, which the extension {recipe.extension.name} would hide",
            f"name the extension {recipe.extension.name.removesuffix(recipe.module)}_{recipe.module}",
        )
    language = language_of(result["output"]) or C
    recipe.sources.insert(0, Source(folder / result["output"], language, source.path))
    apply_declared(build, recipe, source.path, result["options"])


def _offer_headers(build: Build, recipes: list[Recipe], translations: list[_Translation]) -> None:
    """Let every extension find the headers that were written, such as for `cdef public`, as if they lay beside their source."""
    root = build.plan.root
    mirror = translations_folder(build) / "include"

    def mirrored(path: Path) -> Path:
        return mirror / relative(path, root).replace("..", "__").replace(":", "").lstrip("/")

    headers = set()
    for _, source, folder in translations:
        for header in [*folder.glob("public/*.h"), *folder.glob("*_wrap.h")]:
            copy = mirrored(source.path.parent) / header.name
            storage.write_if_changed(copy, header.read_bytes().decode(errors="surrogateescape"))
            headers.add(copy)
    for stale in set(mirror.rglob("*.h")) - headers:
        stale.unlink()

    holders = {folder for header in headers for folder in header.parents}
    for recipe in recipes:
        searched = [*recipe.include_dirs, *(source.original.parent for source in recipe.sources)]
        recipe.include_dirs += [folder for folder in map(mirrored, searched) if folder in holders]
