"""Running the commands of a stage, each only if it must."""

from __future__ import annotations

from collections.abc import Collection

from wheelset.host import report
from wheelset.host.errors import WheelsetError, listing
from wheelset.host.fingerprints import UNSETTLED
from wheelset.produce.build import Build
from wheelset.produce.commands import kinds
from wheelset.produce.commands.assembled import written_into_package
from wheelset.produce.commands.attempt import Attempt
from wheelset.produce.commands.conclusion import conclude, warn_of_unwritten
from wheelset.produce.commands.conditions import read_variables
from wheelset.produce.commands.inputs import unmatched, watched_globs
from wheelset.produce.commands.interrupted import recover
from wheelset.produce.commands.job import CommandJob, Globs, command_jobs
from wheelset.produce.commands.retire import retire_absent_commands
from wheelset.produce.commands.situation import Situation
from wheelset.produce.commands.state import CommandState
from wheelset.produce.generated.git_view import GitView
from wheelset.produce.generated.lock import hold_record, peek_at_record
from wheelset.produce.produced import Produced


def run_commands(build: Build, stage: str, earlier: Produced) -> Produced:
    """`earlier` is what has been produced so far, which a stub generator reads."""
    record = hold_record(build)
    recover(build, record)
    retire_absent_commands(build, record)
    produced = Produced()
    for job in command_jobs(build):
        if job.command.stage == stage:
            state = CommandState.read(job.state_file)
            situation = Situation(job, state, record, earlier, earlier.generated | produced.generated)
            produced.add(_bring_up_to_date(situation))
    return produced


def explain_commands(build: Build, stage: str) -> list[tuple[str, str]]:
    """The step that each command is, and why it would or would not run. It writes nothing."""
    record = peek_at_record(build)
    steps = []
    fresh: set[str] = set()
    for job in command_jobs(build):
        state = CommandState.empty()
        if build.build_dir.is_current():
            state = CommandState.read(job.state_file)
        if job.command.stage == stage:
            reason = Situation(job, state, record, Produced(), fresh).why_run()
            steps.append((f"run {job.label}", reason or "no input has changed"))
        fresh = fresh.union(state.made)
    return steps


def _bring_up_to_date(situation: Situation) -> Produced:
    job = situation.job
    glob = unmatched(job, job.command.inputs)
    if glob is not None:
        raise WheelsetError(
            f'the input "{glob}" of {job.label} matches no file',
            "correct the command's `inputs`; those paths are relative to the project's folder",
        )

    reason = situation.why_run()
    if reason is None and situation.upstream != situation.state.upstream:
        reason = "what was built before it has changed"
    if reason is None and situation.package and situation.package.has_changed():
        reason = "the package that it imports has changed"
    if reason:
        report.detail(f"{job.label} must run: {reason}")
        situation = _run_until_settled(situation)
    else:
        report.detail(f"{job.label} is up to date")
        _confirm(situation)
    warn_of_unwritten(situation, _foreign_binaries(situation))

    return _describe(situation)


def _describe(situation: Situation) -> Produced:
    job = situation.job
    state = situation.state
    generated = {path for path in state.made if path in situation.record.files}
    watched = watched_globs(job, situation.scripts, state.inputs)
    # It may read these products of its own. Being generated too, they are not asked of another checkout.
    globs = Globs(job.build, watched)
    read_back = {
        path: state.made[path].digest
        for path in sorted(generated)
        if kinds.is_written_by_people(path) and path in globs
    }
    return Produced(
        inputs=state.inputs | read_back,
        generated=generated,
        variables=read_variables(job, situation.scripts),
        watched=watched,
        overrides=written_into_package(job),
    )


def _confirm(situation: Situation) -> None:
    """Keep the stamps that were read, and make good a record that was lost or that another variant has marked."""
    job = situation.job
    files = situation.record.files
    for path, product in situation.state.made.items():
        is_known = path in files and not files[path].is_stale
        if not is_known and not job.in_build_dir(path) and product.is_at(path):
            files[path] = product
    situation.record.write()
    situation.state.write(job.state_file)


def _run_until_settled(situation: Situation) -> Situation:
    job = situation.job
    attempt = _run(situation, ())
    changed = _unsettled(job, attempt.state)
    if changed:
        report.step(f"{changed[0]} changed while {job.label} ran")
        attempt = _run(situation.with_state(attempt.state), attempt.written)
        changed = _unsettled(job, attempt.state)
    if changed:
        report.warn(
            f"these inputs changed each time that {job.label} ran, so the wheel may not match them:"
            + listing(changed),
            "build again; if the command itself writes one, name it in outputs and not in inputs",
        )
    return situation.with_state(attempt.state)


def _unsettled(job: CommandJob, state: CommandState) -> list[str]:
    return [job.relative(path) for path, digest in state.inputs.items() if digest == UNSETTLED]


def _run(situation: Situation, written_before: Collection[str]) -> Attempt:
    attempt = _succeed(situation, written_before)
    if not conclude(attempt).conditions:
        report.step(f"{situation.job.label} did not make all that it made before; starting it afresh")
        attempt = _succeed(situation.with_state(attempt.state), written_before)
        conclude(attempt)
    return attempt


def _succeed(situation: Situation, written_before: Collection[str]) -> Attempt:
    """A command may fail for want of a file that was taken out of its way. It then gets another try."""
    attempt = Attempt(situation, written_before=written_before)
    try:
        attempt.run()
        return attempt
    except WheelsetError:
        needed = attempt.not_remade & attempt.unknown
        if not attempt.rerun.is_afresh and attempt.may_have_skipped_steps:
            needed |= (attempt.not_remade & attempt.cleared).difference(situation.state.unfinished or ())
        if not needed:
            _note_hidden_sources(attempt)
            raise
    report.step(f"trying {situation.job.label} again, with its earlier results in place")
    attempt = Attempt(situation.with_state(attempt.state), needed, written_before)
    attempt.run()
    return attempt


def _note_hidden_sources(attempt: Attempt) -> None:
    hidden = [path for path in attempt.not_remade & attempt.hidden if kinds.is_written_by_people(path)]
    if hidden:
        report.note(
            "these files were hidden from the command, since an earlier build generated them; "
            "if one is a source of yours, edit it or `git add` it:"
            + listing(sorted(map(attempt.job.relative, hidden)))
        )


def _foreign_binaries(situation: Situation) -> set[str]:
    """Declared outputs that are binaries, and that no build is known to have made."""
    job = situation.job
    others = [
        path for path in job.outputs.files() if not situation.entry(path) and not job.in_build_dir(path)
    ]
    git = GitView(job.build.plan)
    return {path for path in others if kinds.is_native(path) and not git.is_tracked(path)}
