"""Picking up after a build that was killed while a command ran."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager

from wheelset.host import process, storage
from wheelset.produce import stored
from wheelset.produce.build import Build
from wheelset.produce.commands import kinds
from wheelset.produce.commands.aside import Aside
from wheelset.produce.commands.job import CommandJob, Globs
from wheelset.produce.commands.scan import Scan, prefixes, scan
from wheelset.produce.generated.git_view import GitView
from wheelset.produce.generated.record import Claim, Product, Record, link_digest

FORMAT = 1
_JOURNAL = "running.json"


@contextmanager
def journal(job: CommandJob, record: Record, before: Scan) -> Iterator[None]:
    """Note what the tree held before a run, until what the run wrote is in the record."""
    data = {
        "key": job.key,
        "build-dir": str(job.build.build_dir.root),
        "roots": job.roots,
        "work": job.work_folders,
        "outputs": [job.build.expand(glob) for glob in job.command.outputs],
        "files": list(before.files),
    }
    (record.folder / "commands").touch()
    storage.save_state(record.folder / _JOURNAL, FORMAT, data)
    yield
    (record.folder / _JOURNAL).unlink(missing_ok=True)


def recover(build: Build, record: Record) -> None:
    path = record.folder / _JOURNAL
    if path.exists():
        try:
            _claim_new_files(build, record, storage.load_state(path, FORMAT))
        except stored.DamagedState:
            # With nothing claimed, the files are of unknown origin, which is safe.
            path.unlink()
    Aside(build, record).put_back()
    record.write()
    path.unlink(missing_ok=True)


def _claim_new_files(build: Build, record: Record, data: dict[str, object]) -> None:
    """Anybody may have written to the tree since, so no claim allows deleting."""
    key = stored.value(data.get("key"), str)
    build_dir = stored.value(data.get("build-dir"), str)
    roots = stored.list_of(data.get("roots"), str)
    work_folders = prefixes(stored.list_of(data.get("work"), str))
    outputs = Globs(build, stored.list_of(data.get("outputs"), str))
    known = set(stored.list_of(data.get("files"), str))
    if build_dir != str(build.build_dir.root):
        # The command may have outlived its build. Holding a build dir does the same for that one.
        process.kill_marked(process.MARK, build_dir)

    git = GitView(build.plan)
    tree = scan(roots, [], (), record.made_folders)
    # A glob that matched somebody's files before the run says little about a new one.
    broad = {outputs.matching(path) for path in known if path not in record.files}
    for path in tree.files.keys() - known:
        is_compiled = path.startswith(work_folders) and (kinds.is_native(path) or kinds.is_depfile(path))
        is_declared = path in outputs and (git.is_ignored(path) or outputs.matching(path) not in broad)
        if (is_compiled or is_declared) and not git.is_tracked(path):
            record.files[path] = Product(key, Claim.LIKELY, tree.files[path], link_digest(path))
