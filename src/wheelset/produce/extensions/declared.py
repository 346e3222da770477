"""What `# distutils:` directives and cffi's `set_source` add to a recipe. Both give setuptools' Extension arguments."""

from __future__ import annotations

import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from wheelset.host import report
from wheelset.host.errors import WheelsetError
from wheelset.host.languages import CFFI, CYTHON, HEADER_SUFFIXES, SWIG, language_of
from wheelset.produce.build import Build
from wheelset.produce.extensions.recipe import Recipe, Source
from wheelset.produce.ninja.spelling import relative


def apply_declared(build: Build, recipe: Recipe, origin: Path, options: Mapping[str, Any]) -> None:
    """Where the extension's own table says otherwise, that wins."""
    root = build.plan.root

    def values(name: str) -> list[Any]:
        return list(options.get(name) or ())

    def paths(name: str) -> list[Path]:
        return [Path(os.path.normpath(root / text)) for text in values(name)]

    for text in values("sources"):
        _add_source(build, recipe, origin, text)
    for name, value in values("define_macros"):
        recipe.defines.setdefault(name, True if value is None else value)
    recipe.declared_flags += [f"-U{name}" for name in values("undef_macros")]
    recipe.declared_flags += values("extra_compile_args")
    recipe.include_dirs += paths("include_dirs")
    # The link stage sets the run paths, from the folders in which it finds the libraries.
    recipe.library_dirs += paths("library_dirs") + paths("runtime_library_dirs")
    recipe.libraries[:0] = [str(path) for path in paths("extra_objects") if str(path) not in recipe.libraries]
    recipe.libraries += [name for name in values("libraries") if f"!{name}" not in recipe.extension.libraries]
    recipe.link_flags[:0] = values("extra_link_args")
    if options.get("language") == "c++":
        recipe.links_as_cxx = True


def _add_source(build: Build, recipe: Recipe, origin: Path, text: str) -> None:
    root = build.plan.root
    path = Path(os.path.normpath(root / text))
    if path.suffix in HEADER_SUFFIXES or any(path == source.original for source in recipe.sources):
        return
    subject = f'{relative(origin, root)} names the source "{text}"'
    if not path.is_file():
        # The extension's table may list it under the right path. If not, its symbols will be missed.
        report.warn(
            f"{subject}, which does not exist", "correct the path; it is relative to the project's folder"
        )
        return
    language = language_of(path.name)
    if not language or not language.in_extensions or language in (CYTHON, SWIG, CFFI):
        raise WheelsetError(f"{subject}, for which no compiler is known", "name only C and C++ files there")
    recipe.sources.append(Source(path, language))
