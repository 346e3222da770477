"""After a run that succeeded: dropping what it no longer makes, and storing what it is up to date with."""

from __future__ import annotations

import os
from pathlib import Path

from wheelset.host import report
from wheelset.host.errors import listing
from wheelset.host.fingerprints import UNSETTLED, changed_at, stamp_of
from wheelset.produce.commands import kinds
from wheelset.produce.commands.attempt import Attempt
from wheelset.produce.commands.situation import Situation
from wheelset.produce.commands.state import CommandState
from wheelset.produce.generated.record import Claim, Product, link_digest, link_stamp


def conclude(attempt: Attempt) -> CommandState:
    """The state's `conditions` are empty if only a run from scratch can tell what the command makes."""
    if _is_inconclusive(attempt):
        attempt.store(attempt.state._replace(conditions={}))
        return attempt.state
    made = dict(attempt.state.made)
    _drop_not_remade(attempt, made)
    doubtful = _sort_unknown(attempt, made) | _sort_unmovable(attempt, made) | _foreign_objects(attempt, made)
    attempt.store(attempt.state._replace(made=made))
    attempt.store(_current_state(attempt))
    warn_of_unwritten(attempt.situation, doubtful)
    return attempt.state


def warn_of_unwritten(situation: Situation, paths: set[str]) -> None:
    if paths:
        job = situation.job
        report.warn(
            f"{job.label} did not write these outputs, so they may be out of date:"
            + listing(sorted(map(job.relative, paths))),
            "delete them if they are left from another build; `git add` them if they are sources",
        )


def _is_inconclusive(attempt: Attempt) -> bool:
    if attempt.rerun.is_afresh:
        return False
    if attempt.spared - attempt.unknown:
        return True
    if not attempt.may_have_skipped_steps:
        return False
    for path in attempt.not_remade - attempt.hidden:
        is_explained = any(kinds.is_named_after(path, other) for other in attempt.rerun.removed)
        if not is_explained and (attempt.job.is_packed(path) or kinds.is_source(path)):
            return True
    return False


def _drop_not_remade(attempt: Attempt, made: dict[str, Product]) -> None:
    for path in attempt.not_remade & made.keys():
        product = made.pop(path)
        if product.claim is Claim.CERTAIN:
            Path(path).unlink(missing_ok=True)
        elif _may_be_stale(attempt, path):
            _mark_stale(attempt, path, product)


def _may_be_stale(attempt: Attempt, path: str) -> bool:
    """Of a file that appeared during one run and not during the next. If not, the user had created it."""
    if attempt.git.is_ignored(path) or not kinds.is_written_by_people(path):
        return True
    situation = attempt.situation
    last = situation.state
    if attempt.rerun.removed or not last.conditions or path not in last.made:
        return True
    changed = {path for path, _ in attempt.inputs.items() ^ last.inputs.items()}
    changed.update(
        path for path, stamp in attempt.nearby.items() if last.surroundings.get(path, stamp) != stamp
    )
    conditions = {name for name, _ in situation.conditions.items() ^ last.conditions.items()}
    # A compiler's flags do not decide which sources are generated.
    return bool(changed) or any(not name.endswith("FLAGS") for name in conditions)


def _mark_stale(attempt: Attempt, path: str, product: Product) -> None:
    if not attempt.job.in_build_dir(path):
        attempt.record.files[path] = product._replace(is_stale=True)


def _sort_unknown(attempt: Attempt, made: dict[str, Product]) -> set[str]:
    """An output that it did not write stays in the wheel only if the command could have given it its name."""
    doubtful = set()
    for path in filter(os.path.lexists, attempt.unknown - attempt.written):
        product = Product(attempt.job.key, Claim.LIKELY, link_stamp(path), link_digest(path))
        if path in attempt.spared or (attempt.vocabulary.could_name(path) and not kinds.is_object(path)):
            made[path] = product._replace(claim=Claim.REWRITTEN)
            doubtful.add(path)
        else:
            _mark_stale(attempt, path, product)
    return doubtful


def _sort_unmovable(attempt: Attempt, made: dict[str, Product]) -> set[str]:
    """These stayed in place, so all that shows is whether the run wrote to them."""
    doubtful = set()
    for path in (made.keys() & attempt.kept) - attempt.written:
        claim = made[path].claim
        if claim.allows_moving or attempt.git.is_tracked(path) or not attempt.job.is_packed(path):
            continue
        if any(kinds.is_named_after(path, other) for other in attempt.rerun.removed):
            _mark_stale(attempt, path, made.pop(path))
        elif attempt.rerun.is_afresh or attempt.rerun.removed:
            doubtful.add(path)
            if claim is Claim.POSSIBLE:
                del made[path]
    return doubtful


def _foreign_objects(attempt: Attempt, made: dict[str, Product]) -> set[str]:
    """Objects of unknown origin among the command's own, which a wildcard would link."""
    folders = {os.path.dirname(path) for path in attempt.written if kinds.is_object(path)}
    found = set()
    for path in attempt.after.files.keys() - made.keys() - attempt.record.files.keys():
        if kinds.is_object(path) and os.path.dirname(path) in folders and not attempt.job.in_build_dir(path):
            found.add(path)
    return {path for path in found if not attempt.git.is_tracked(path)}


def _current_state(attempt: Attempt) -> CommandState:
    now = attempt.situation.with_state(attempt.state)
    made = attempt.state.made
    traced = now.traced(attempt.after)
    inputs = now.digests(now.evident | traced)
    for path in (inputs.keys() | attempt.inputs.keys()) - made.keys():
        if _changed_while_running(attempt, path, is_still_input=path in inputs):
            inputs[path] = UNSETTLED
    for path in attempt.inputs.keys() & made.keys() & now.fresh:
        # It works in place on an earlier command's product, which is made anew before it runs again.
        inputs[path] = attempt.inputs[path]
    nearby = {path: stamp for path, stamp in attempt.nearby.items() if path not in attempt.written}
    return CommandState(
        conditions=now.conditions,
        upstream=attempt.situation.upstream,
        inputs=dict(sorted(inputs.items())),
        traced=sorted(traced),
        surroundings={path: stamp for path, stamp in nearby.items() if not now.entry(path)},
        made=made,
        unfinished=None,
        files=attempt.state.files,
    )


def _changed_while_running(attempt: Attempt, path: str, *, is_still_input: bool) -> bool:
    if path in attempt.inputs:
        if not is_still_input and attempt.situation.is_only_mentioned(path):
            # A script names what it deletes, too.
            return False
        return attempt.state.files.digest(path) != attempt.inputs[path]
    if path in attempt.after.files:
        return path in attempt.written
    return changed_at(stamp_of(path)) > attempt.started_ns
