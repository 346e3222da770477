"""How things stand with a command, compared with its last run. Finding that out writes nothing."""

from __future__ import annotations

from functools import cached_property

from wheelset.host.fingerprints import ABSENT
from wheelset.produce.commands import kinds
from wheelset.produce.commands.assembled import AssembledPackage
from wheelset.produce.commands.conditions import conditions_of
from wheelset.produce.commands.inputs import evident_inputs, traced_inputs
from wheelset.produce.commands.job import CommandJob
from wheelset.produce.commands.scan import Scan
from wheelset.produce.commands.scripts import Scripts, read_scripts
from wheelset.produce.commands.state import CommandState
from wheelset.produce.generated.record import Product, Record
from wheelset.produce.produced import Produced
from wheelset.wheel.build_record import short_hash
from wheelset.wheel.content import OnDisk


class Situation:
    def __init__(
        self, job: CommandJob, state: CommandState, record: Record, earlier: Produced, fresh: set[str]
    ) -> None:
        """`earlier` is what the stages before have produced, and `fresh` what this build's earlier steps made."""
        self.job = job
        self.state = state
        self.record = record
        self.earlier = earlier
        self.fresh = fresh

    def with_state(self, state: CommandState) -> Situation:
        """The situation after a run."""
        return Situation(self.job, state, self.record, self.earlier, self.fresh)

    def entry(self, path: str) -> Product | None:
        """Who wrote a file last. The state answers for the build dir, and for a record that was lost."""
        return self.record.files.get(path) or self.state.made.get(path)

    def is_product(self, path: str) -> bool:
        """Whether this command wrote it, or one that a clean build would not have run by now."""
        if path in self.fresh:
            return False
        entry = self.entry(path)
        return entry is not None and entry.is_at(path)

    @cached_property
    def package(self) -> AssembledPackage | None:
        """What the command can import, if it runs after the extensions."""
        if self.job.command.stage != "after":
            return None
        return AssembledPackage(self.job, self.earlier, self.fresh, self.is_product)

    @cached_property
    def scripts(self) -> Scripts:
        return read_scripts(self.job, self.is_product)

    @cached_property
    def conditions(self) -> dict[str, str]:
        return conditions_of(self.job, self.scripts)

    @cached_property
    def evident(self) -> set[str]:
        return evident_inputs(self.job, self.scripts, self.is_product)

    def traced(self, tree: Scan) -> set[str]:
        found = traced_inputs(self.job, self.scripts, self.evident, tree, self.state.made)
        return {path for path in found - self.scripts.targets if not self.is_product(path)}

    def is_only_mentioned(self, path: str) -> bool:
        """Whether it counts as an input only because a script names it."""
        return path in self.scripts.mentioned and path not in self.job.inputs and not kinds.is_code(path)

    def digests(self, paths: set[str]) -> dict[str, str]:
        digests = {path: self.state.files.digest(path) for path in sorted(paths)}
        return {path: digest for path, digest in digests.items() if digest != ABSENT}

    @cached_property
    def upstream(self) -> str:
        built = {}
        for entry in self.earlier.entries:
            if isinstance(entry.content, OnDisk):
                built[entry.path] = self.state.files.digest(entry.content.path)
        return short_hash([sorted(self.earlier.inputs.items()), sorted(built.items())])

    def why_start_afresh(self) -> str | None:
        """Why nothing that the command made can be kept, going by the state and the record alone."""
        state = self.state
        if not state.conditions:
            return "it has not run" if state.unfinished is None else "its last run did not finish"
        names = state.conditions.keys() | self.conditions.keys()
        changed = sorted(name for name in names if state.conditions.get(name) != self.conditions.get(name))
        if changed:
            return f"{', '.join(changed[:5])} changed"
        for path, entry in self.record.files.items():
            if entry.owner != self.job.key or entry.is_stale:
                continue
            if path not in state.made or not entry.has_content_of(state.made[path]):
                return f"another build has written {self.job.relative(path)}"
        return None

    def why_run(self) -> str | None:
        """None if it can be skipped. It walks no folder but those of the input globs."""
        if not self.job.can_be_skipped:
            return "it always runs, since it does not declare both inputs and outputs"
        if reason := self.why_start_afresh():
            return reason
        state = self.state
        if state.unfinished is not None:
            return "its last run did not finish"
        now = self.digests(self.evident.union(state.traced))
        changed = sorted(
            path for path in now.keys() | state.inputs if now.get(path) != state.inputs.get(path)
        )
        for path, product in state.made.items():
            # Objects matter only to the next run, which looks at them all.
            if product.digest and not kinds.is_depfile(path) and not product.is_at(path):
                changed.append(path)
        if changed:
            return f"{', '.join(map(self.job.relative, changed[:5]))} changed"
        return None
