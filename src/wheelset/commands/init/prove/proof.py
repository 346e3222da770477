"""The steps of a proof."""

from __future__ import annotations

from collections.abc import Mapping

from wheelset.commands.diff.side import Side
from wheelset.commands.init.prove.builds import BuildFailed, Built, Files, build_new, build_old
from wheelset.commands.init.prove.imports import compare_imports
from wheelset.commands.init.prove.sdists import compare_sdists
from wheelset.commands.init.prove.verdict import Verdict
from wheelset.commands.init.prove.wheels import compare_wheels
from wheelset.commands.init.setuppy.copy import ProjectCopy
from wheelset.config.project import Project
from wheelset.host.errors import WheelsetError


def prove(
    project: Project, old_files: Files, new_files: Files, env: Mapping[str, str], timeout: float
) -> Verdict:
    """Build copies of the project with each set of files laid over them. The project itself is only read."""
    verdict = Verdict()
    if project.config.unfinished:
        verdict.losses += [
            f"the configuration is unfinished, so nothing was built: {text}"
            for text in project.config.unfinished
        ]
        return verdict

    with ProjectCopy.of(project.root) as old_copy:
        scratch = old_copy.scratch
        old = _build_old(old_copy, old_files, env, timeout)
        try:
            # This copy is gone before the imports, so that the new wheel cannot lean on it.
            with ProjectCopy.of(project.root) as new_copy:
                new = build_new(new_copy, new_files, scratch / "new", env, timeout)
        except BuildFailed as error:
            verdict.losses.append(error.problems[0][0])
            return verdict

        old_side = Side.read(old.wheels)
        new_side = Side.read(new.wheels)
        compare_wheels(old_side, new_side, project.config, scratch, verdict)
        compare_imports(old_side, new_side, scratch, env, timeout, verdict)
        if new.sdist_failure:
            verdict.losses.append(new.sdist_failure)
        if old.sdist_failure:
            verdict.doubts.append(f"there is no old sdist, since {old.sdist_failure}")
        if old.sdist and new.sdist:
            compare_sdists(old.sdist, new.sdist, project.root, verdict)
    return verdict


def _build_old(copy: ProjectCopy, files: Files, env: Mapping[str, str], timeout: float) -> Built:
    try:
        return build_old(copy, files, env, timeout)
    except BuildFailed as error:
        raise WheelsetError(
            f"there is nothing to compare with, since {error.problems[0][0]}",
            "make the old build work on this machine, or leave out --prove; nothing was written",
        ) from None
