"""Deciding which of the files that changed while a command ran are its own.

A scan shows that a file changed, and not who changed it: the user may have saved it. So a claim needs more.
"""

from __future__ import annotations

import os
from collections.abc import Collection
from functools import cached_property

from wheelset.produce.commands import kinds
from wheelset.produce.commands.job import CommandJob
from wheelset.produce.commands.scan import Scan, prefixes
from wheelset.produce.commands.scripts import Scripts
from wheelset.produce.generated.git_view import GitView
from wheelset.produce.generated.record import Claim, Product, link_digest


class Vocabulary:
    """The words of a command's scripts, data and file names, from which it would make its products' names."""

    def __init__(
        self, job: CommandJob, scripts: Scripts, inputs: Collection[str], nearby: Collection[str]
    ) -> None:
        self._job = job
        self._nearby = nearby
        self._scripts = scripts
        self._inputs = inputs

    def could_name(self, path: str) -> bool:
        stem = kinds.stem_of(path)
        return kinds.words_of(stem) <= self._words or kinds.words_of(stem.removeprefix("lib")) <= self._words

    def is_log(self, path: str) -> bool:
        if self._job.is_packed(path) or kinds.is_code(path) or kinds.is_script(path):
            return False
        return path.endswith(".log") or (path in self._scripts.logs and path not in self._scripts.targets)

    def spells(self, path: str) -> bool:
        return os.path.basename(path) in self._scripts.text

    def has_rule_for(self, path: str) -> bool:
        """Whether a Makefile names it, or it is named after an input that is no C, as a.c is after a.y."""
        return path in self._scripts.targets or kinds.stem_of(path) in self._data_stems

    @cached_property
    def _data(self) -> list[str]:
        return [path for path in self._inputs if not kinds.is_code(path)]

    @cached_property
    def _data_stems(self) -> set[str]:
        nearby = [
            path for path in self._nearby if not kinds.is_code(path) and not self._job.is_in_package(path)
        ]
        return set(map(kinds.stem_of, [*self._data, *nearby]))

    @cached_property
    def _words(self) -> set[str]:
        job = self._job
        texts = [
            self._scripts.text,
            *job.command.outputs,
            *job.variables.values(),
            job.build.plan.variant or "",
        ]
        texts += map(kinds.stem_of, self._inputs)
        words = kinds.words_of(" ".join(texts))
        for path in self._data:
            words |= kinds.words_of(kinds.read_text(path))
        return words


class Judge:
    """Judges one run."""

    def __init__(
        self, job: CommandJob, vocabulary: Vocabulary, before: Scan, after: Scan, made_folders: set[str]
    ) -> None:
        self._job = job
        self._vocabulary = vocabulary
        self._before = before
        self._after = after
        self._git = GitView(job.build.plan)
        self._caches = prefixes(after.caches & made_folders)
        self._clones = prefixes(after.clones & made_folders)
        self._work_folders = prefixes([*job.work_folders, str(job.build.plan.root)])

    def product(self, path: str, claim: Claim) -> Product:
        digest = ""
        is_bulk = kinds.is_object(path) or path.startswith(self._caches)
        if not is_bulk or self._job.is_packed(path):
            digest = link_digest(path)
        return Product(self._job.key, claim, self._after.files[path], digest)

    def claim(self, path: str, inputs: Collection[str]) -> Claim | None:
        """For a file that was not known as a product. None if it is taken for the user's."""
        if self._vocabulary.is_log(path):
            return None
        if path in self._before.files:
            return self._claim_rewritten(path, inputs)
        if self._job.in_build_dir(path):
            return Claim.CERTAIN
        if self._git.is_tracked(path):
            return self._claim_rewritten(path, inputs)
        if path.startswith(self._clones) and not kinds.is_native(path):
            # Without its files, but with its .git, a clone would pass for complete.
            return Claim.POSSIBLE
        return self._claim_created(path)

    def _claim_created(self, path: str) -> Claim | None:
        job = self._job
        if path.startswith(self._caches):
            return Claim.CERTAIN
        if path in job.outputs:
            return self._claim_declared(path)
        if kinds.is_object(path) and path.startswith(self._work_folders):
            return Claim.CERTAIN
        if kinds.is_code(path) or (path in job.inputs and kinds.is_written_by_people(path)):
            return self._claim_source(path)
        if kinds.is_native(path) or self._git.is_ignored(path) or self._vocabulary.could_name(path):
            return Claim.LIKELY
        if not kinds.is_written_by_people(path) and not job.is_in_package(path):
            return Claim.LIKELY
        if job.command.outputs:
            return None
        return Claim.POSSIBLE

    def _claim_source(self, path: str) -> Claim | None:
        """The command may well read it, so taking the user's for a product would hide a new input."""
        if self._vocabulary.has_rule_for(path):
            return Claim.LIKELY
        if path in self._job.inputs:
            if self._git.is_ignored(path) and self._vocabulary.could_name(path):
                return Claim.LIKELY
            return None
        if self._git.is_ignored(path) or self._vocabulary.spells(path):
            return Claim.LIKELY
        if os.path.dirname(path) not in self._before.folders:
            # It may have been unpacked or copied, with its folder.
            return Claim.LIKELY
        return None

    def _claim_declared(self, path: str) -> Claim:
        if kinds.is_native(path):
            return Claim.CERTAIN
        is_ignored = self._git.is_ignored(path)
        is_specific = self._job.outputs.matching(path) not in self._broad_globs
        could_be_named = self._vocabulary.could_name(path)
        if could_be_named and (is_ignored or is_specific):
            return Claim.CERTAIN
        if could_be_named or is_ignored or is_specific or self._computes_names:
            return Claim.LIKELY
        return Claim.POSSIBLE

    @cached_property
    def _computes_names(self) -> bool:
        """Whether several new outputs have names that nothing explains. An editor seldom creates more than one."""
        created = self._after.files.keys() - self._before.files.keys()
        outputs = [path for path in created if path in self._job.outputs]
        return sum(not self._vocabulary.could_name(path) for path in outputs) > 1

    def _claim_rewritten(self, path: str, inputs: Collection[str]) -> Claim | None:
        job = self._job
        if job.in_build_dir(path):
            if path in job.outputs:
                return Claim.REWRITTEN
            return None
        is_tracked = self._git.is_tracked(path)
        if kinds.is_object(path) and not is_tracked:
            return Claim.LIKELY
        if path in job.outputs and self._git.is_ignored(path):
            return Claim.REWRITTEN
        if path in inputs:
            # A formatter rewrites its inputs, and they remain sources.
            if self._vocabulary.has_rule_for(path) and kinds.is_code(path) and not is_tracked:
                return Claim.REWRITTEN
            if path in job.inputs or path not in job.outputs:
                return None
        if kinds.is_native(path) or (self._vocabulary.spells(path) and not kinds.is_prose(path)):
            return Claim.REWRITTEN
        # Other programs keep writing to ignored files, which would make the command run every time.
        if self._git.is_ignored(path) and (
            job.is_packed(path) or kinds.is_code(path) or kinds.is_script(path)
        ):
            return Claim.REWRITTEN
        if path in job.outputs and job.outputs.matching(path) not in self._broad_globs:
            return Claim.REWRITTEN
        if path in job.outputs and self._vocabulary.could_name(path):
            return Claim.REWRITTEN
        return None

    @cached_property
    def _broad_globs(self) -> set[int | None]:
        """The outputs that also match files which this run did not write, as `p/*.py` matches `__init__.py`."""
        untouched = [
            path for path, stamp in self._before.files.items() if self._after.files.get(path) == stamp
        ]
        return {
            self._job.outputs.matching(path) for path in untouched if os.path.basename(path) != ".gitignore"
        }
