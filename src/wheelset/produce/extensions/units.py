"""What one run of the compiler takes: a source, or in a unity build several."""

from __future__ import annotations

from pathlib import Path

from wheelset.produce.build import Build
from wheelset.produce.extensions.recipe import Recipe, Source
from wheelset.produce.unity import batches

Unit = list[Source]

# The C and C++ compilers take these too, but they are other languages.
_OTHER_LANGUAGES = (".s", ".S", ".m", ".mm")


def units_of(build: Build, recipe: Recipe) -> list[Unit]:
    """In the order of their first sources."""
    extension = recipe.extension
    if not extension.unity:
        return [[source] for source in recipe.sources]
    excluded = {*build.files(extension.unity_exclude, "unity-exclude"), *build.debug_files}
    units = []
    alike: dict[tuple[str, ...], list[Source]] = {}
    for source in recipe.sources:
        if is_plain(source) and source.path not in excluded:
            own_flags = recipe.file_flags.get(source.path, []) + recipe.file_arch_flags.get(source.path, [])
            kind = (source.language.name, *own_flags)
            alike.setdefault(kind, []).append(source)
        else:
            units.append([source])
    for sources in alike.values():
        units += batches(sources, extension.unity, _cores(build))
    positions: dict[Path, int] = {source.path: index for index, source in enumerate(recipe.sources)}
    return sorted(units, key=lambda unit: positions[unit[0].path])


def is_plain(source: Source) -> bool:
    """Whether other code may come before it. What Cython, SWIG and cffi write must be first in its file."""
    return not source.translated_from and source.path.suffix not in _OTHER_LANGUAGES


def _cores(build: Build) -> int:
    """The batches decide the bytes, and a release's must not depend on the machine."""
    if build.plan.release or build.plan.settings.objects:
        return 1
    return build.jobs()
