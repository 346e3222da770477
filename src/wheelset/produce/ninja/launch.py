"""Starting Ninja: on all its targets or on one shard's objects, with as many jobs as memory allows."""

from __future__ import annotations

import os
from collections.abc import Callable, Collection, Sequence
from functools import partial
from pathlib import Path
from typing import NamedTuple

from wheelset.config.settings import parse_shard
from wheelset.host import process, report, storage, time_limit
from wheelset.host.fingerprints import stamp_of
from wheelset.produce.build import Build
from wheelset.produce.ninja.log import Launch, Run
from wheelset.produce.ninja.manifest import Manifest
from wheelset.produce.ninja.spelling import escape_path, relative
from wheelset.produce.scheduling.costs import Cost, Costs
from wheelset.produce.scheduling.order import reorder
from wheelset.produce.scheduling.peaks import PeakWatch

_MILLISECOND = 1_000_000
_LOG = "build.log"
_SHARD = "wheelset-shard"


class Launched(NamedTuple):
    """A run of Ninja that has ended."""

    manifest: Manifest
    targets: list[str]
    started: float
    """In seconds since wheelset started."""
    jobs: int
    runs: dict[str, Run]
    """All that its log holds, by output."""
    peaks: dict[str, int]


class Ninja:
    def __init__(
        self,
        build: Build,
        manifest: Manifest,
        targets: list[str],
        *,
        kind: str,
        what: str,
        memory_per_job: int,
    ) -> None:
        """`kind` is the name under which the costs of its steps are remembered."""
        self._build = build
        self._manifest = manifest
        self._targets = targets
        self._what = what
        self._memory_per_job = memory_per_job
        self._costs = Costs(build.build_dir.costs, kind)
        self._prefix = os.path.join(manifest.folder, "")
        self._command = list(manifest.command)
        self._is_whole = True

    @property
    def ranks(self) -> dict[str, int]:
        """By output, as the manifest spells it."""
        folder = self._manifest.folder
        return {relative(folder / name, self._manifest.cwd): rank for name, rank in self._costs.ranks.items()}

    def narrow_to_shard(self, targets: list[str], needless: Collection[str] = ()) -> None:
        """Build only this shard's share of the objects that `targets` need.

        Those that are `needless` here count in the division all the same, so that every machine divides alike.
        """
        from wheelset.produce.scheduling.compiles import compiles_among
        from wheelset.produce.scheduling.shards import share_of

        manifest = self._manifest
        shard = parse_shard(self._build.plan.settings.shard or "")
        compiles = compiles_among(manifest.edges(targets), manifest, self._build.build_dir)
        share = [output for output in share_of(compiles, shard) if output not in needless]
        report.step(f"shard {shard.number} of {shard.total} has {len(share)} of {len(compiles)} objects")
        # One that is up to date in the build dir would never reach the objects folder.
        manifest.log.drop(set(share))

        def spelled(path: str | Path) -> str:
            return escape_path(relative(Path(path), manifest.cwd))

        # A command line could not hold them all.
        file = manifest.folder / f"{_SHARD}.ninja"
        objects = " ".join(map(spelled, share))
        text = f"bar = |\ninclude {spelled(manifest.file)}\nbuild {_SHARD}: phony {objects}\n"
        storage.write_if_changed(file, text)
        self._command = [manifest.command[0], "-f", relative(file, manifest.cwd)]
        self._is_whole = False

    def run(self, flags: Sequence[str], targets: Sequence[str] = ()) -> None:
        """Without `targets`, it builds the manifest's default."""
        build = self._build
        manifest = self._manifest
        jobs = self._jobs()
        command = [*self._command, "-j", str(jobs), *flags]
        if self._is_whole:
            command += targets
        else:
            command.append(_SHARD)
        started = time_limit.elapsed()
        log_stamp = stamp_of(manifest.log.file)
        launch = Launch(0, manifest.log.content())
        watch = PeakWatch()
        has_succeeded = False
        try:
            run = partial(
                process.run,
                command,
                what=self._what,
                cwd=manifest.cwd,
                limit=build.time_limit,
                on_start=watch.start,
            )
            if report.level == report.NORMAL and report.can_redraw():
                self._run_with_progress(run, launch, jobs)
            else:
                run(env=manifest.env)
            has_succeeded = True
        finally:
            watch.stop()
            peaks = {manifest.absolute(output): peak for output, peak in watch.peaks.items()}
            if peaks or stamp_of(manifest.log.file) != log_stamp:
                self._learn(manifest.log.runs(launch), peaks, is_complete=has_succeeded and self._is_whole)
            if build.plan.settings.profile:
                known = {self._prefix + name: cost.peak for name, cost in self._costs.steps.items()}
                runs = manifest.log.runs(launch)
                build.launches.append(Launched(manifest, self._targets, started, jobs, runs, known | peaks))

    def _run_with_progress(self, run: Callable[..., None], launch: Launch, jobs: int) -> None:
        # Installers and CI have no terminal, and need not import these.
        from wheelset.produce.ninja.progress import STATUS_FORMAT, Count, NinjaProgress
        from wheelset.produce.scheduling.time_left import seconds_left

        remembered = {self._prefix + name: cost.milliseconds for name, cost in self._costs.steps.items()}

        def estimate(count: Count) -> float | None:
            finished = _fresh_times(self._manifest.log.runs(launch))
            return seconds_left(remembered, finished, count.total - count.done, jobs)

        is_from_scratch = self._is_whole and not launch.earlier_log
        expected_steps = len(remembered) if is_from_scratch else 0
        with NinjaProgress(self._build.build_dir.root / _LOG, estimate, expected_steps) as progress:
            run(env={**self._manifest.env, **STATUS_FORMAT}, show=progress.show)

    def _jobs(self) -> int:
        usual = self._build.jobs(self._memory_per_job)
        jobs = self._build.jobs(self._memory_per_job, self._costs.peaks)
        if jobs < usual:
            most = report.size(max(self._costs.peaks))
            report.note(f"running {jobs} of {usual} jobs at once, since a step has taken {most} of memory")
        return jobs

    def _learn(self, runs: dict[str, Run], peaks: dict[str, int], *, is_complete: bool) -> None:
        times = _fresh_times(runs)
        # A step that was killed for its memory is in no log, and matters most.
        outputs = [output for output in times.keys() | peaks.keys() if output.startswith(self._prefix)]
        seen = {self._name(output): Cost(times.get(output, 0), peaks.get(output, 0)) for output in outputs}
        costs = self._costs
        ranks = costs.ranks
        costs.learn(seen, through_cache=bool(self._build.toolchain.launcher))
        # A step that no longer exists must not hold the others back.
        if is_complete and costs.steps.keys() - set(map(self._name, runs)):
            costs.keep_only(set(map(self._name, self._manifest.all_outputs())))
        costs.save()
        # Now, and not before the next build, which would find its manifest changed and study it anew.
        if costs.ranks != ranks:
            reorder(self._manifest.file, self.ranks)

    def _name(self, output: str) -> str:
        return output.removeprefix(self._prefix)


def _fresh_times(runs: dict[str, Run]) -> dict[str, int]:
    """In milliseconds, by output."""
    return {output: run.duration // _MILLISECOND for output, run in runs.items() if run.is_fresh}
