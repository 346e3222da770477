"""What a command reads: what it declares, and what there is evidence of."""

from __future__ import annotations

import os
from collections.abc import Callable, Collection, Iterable
from pathlib import Path

from wheelset.host import patterns
from wheelset.host.languages import HEADER_SUFFIXES
from wheelset.host.paths import relative_path
from wheelset.produce.commands import kinds
from wheelset.produce.commands.includes import included_files, read_depfile
from wheelset.produce.commands.job import CommandJob
from wheelset.produce.commands.scan import Scan, prefixes
from wheelset.produce.commands.scripts import Scripts
from wheelset.target.python import is_temporary


def evident_inputs(job: CommandJob, scripts: Scripts, is_product: Callable[[str], bool]) -> set[str]:
    """Those that can be found without walking the tree or reading the sources."""
    found = {*job.inputs.files(), *scripts.files}
    found.update(path for path in scripts.mentioned if path not in job.outputs)
    found.update(_headers_beside(found))
    return {path for path in found if not is_product(path)}


def traced_inputs(
    job: CommandJob, scripts: Scripts, evident: set[str], tree: Scan, made: Collection[str]
) -> set[str]:
    """Those that depfiles and #include lines lead to. Some may be products."""
    sources = set(evident)
    if not job.command.inputs and (job.runs_make or any(map(kinds.is_native, made))):
        # Nothing is declared, so it may compile any source where it works.
        folders = prefixes(_source_folders(job))
        sources.update(path for path in tree.files if path.startswith(folders) and kinds.is_code(path))
    found = set(sources)
    for paths in read_depfiles(job, made).values():
        found.update(paths)
    code = [path for path in [*sources, *made] if kinds.is_code(path)]
    found |= included_files(code, scripts.include_dirs, tree.files)
    return {path for path in found - evident if not job.in_build_dir(path) and not is_temporary(path)}


def read_depfiles(job: CommandJob, made: Iterable[str]) -> dict[str, list[str]]:
    return {path: read_depfile(path, job.work_folders) for path in made if kinds.is_depfile(path)}


def surroundings(job: CommandJob, tree: Scan) -> dict[str, list[int]]:
    """The size and date of each file that a command with no declared inputs might read."""
    if job.command.inputs:
        return {}
    folders = prefixes(_source_folders(job))
    found = {}
    for path, stamp in tree.files.items():
        if not path.startswith(folders) or job.in_build_dir(path):
            continue
        if not kinds.is_archive(path) and not kinds.is_prose(path) and not kinds.is_object(path):
            found[path] = stamp[:2]
    return found


def watched_globs(job: CommandJob, scripts: Scripts, inputs: Iterable[str]) -> list[str]:
    """Where a new file would be a new input."""
    globs = [glob for glob in job.command.inputs if not glob.startswith(("!", "{"))]
    root = job.build.plan.root
    globs += sorted(Path(relative_path(glob, root)).as_posix() for glob in scripts.globs)
    observed = prefixes(job.roots)
    code = [path for path in inputs if kinds.is_code(path) and path.startswith(observed)]
    suffixes = set(HEADER_SUFFIXES)
    if job.command.inputs:
        code = [path for path in code if kinds.is_source(path) and path in job.inputs]
    else:
        suffixes.update(os.path.splitext(path)[1] for path in code)
    for folder in sorted(set(map(os.path.dirname, code))):
        relative = Path(relative_path(folder, root))
        globs += [(relative / f"*{suffix}").as_posix() for suffix in sorted(suffixes)]
    return globs


def unmatched(job: CommandJob, globs: list[str]) -> str | None:
    """The first glob that matches no file, exclusions aside."""
    for glob in globs:
        if not glob.startswith("!") and not patterns.expand_files(
            job.build.plan.root, [job.build.expand(glob)]
        ):
            return glob
    return None


def _source_folders(job: CommandJob) -> list[str]:
    return [folder for folder in job.work_folders if not job.in_build_dir(folder)] or job.roots


def _headers_beside(paths: Iterable[str]) -> list[str]:
    headers = []
    for folder in {os.path.dirname(path) for path in paths if kinds.is_source(path)}:
        headers += [os.path.join(folder, name) for name in os.listdir(folder) if kinds.is_header(name)]
    return list(filter(os.path.isfile, headers))
