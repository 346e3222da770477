"""The package as it will be installed, for an `after` command to import."""

from __future__ import annotations

import os
import re
import shutil
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path

from wheelset import runtime
from wheelset.host import storage
from wheelset.host.errors import WheelsetError
from wheelset.host.fingerprints import stamp_of
from wheelset.produce.build import Build
from wheelset.produce.commands.job import CommandJob, command_jobs, declared_products
from wheelset.produce.generated.select import Generated
from wheelset.produce.packages import collect_packages, source_of
from wheelset.produce.produced import Produced
from wheelset.produce.producers import PackagesProducer, producers_for
from wheelset.wheel import content
from wheelset.wheel.build_record import short_hash
from wheelset.wheel.content import OnDisk
from wheelset.wheel.manifest import Entry, installed_path, path_fault, scheme_of
from wheelset.wheel.names import requirement_name

_SHARED_LIBRARY = re.compile(r"lib.*\.so(\.\d+)*|.*\.(dylib|dll)")
_SEEN_BY_IMPORTS = (".py", ".pyi", ".so", ".pyd", "-info", "__pycache__")
_PYTHON_SUFFIXES = (".py", ".pyi")
# The project may import its loader, which only the link stage can write. The library path does its work here.
_LOADER = (
    "def available(group):\n    return False\n\n\ndef error(group):\n    return 'the wheel is being built'\n"
)


class AssembledPackage:
    def __init__(
        self, job: CommandJob, earlier: Produced, generated: set[str], is_product: Callable[[str], bool]
    ) -> None:
        """`earlier` is what the stages before have produced, and `generated` what this build wrote in the tree.

        `is_product` tells the files that this command or a later one wrote.
        """
        self._job = job
        self._build = job.build
        self._earlier = earlier
        self._generated = generated
        self._is_product = is_product
        self._folder = job.build.build_dir.scratch / "assembled"
        self._hook = self._folder / "hook"
        self._project = self._folder / "project"
        """Stands for the project's folder, since modules find its other files by going up from `__file__`."""
        self._site = self._project / _packages_folder(job.build)
        self._imported = job.state_file.with_suffix(".imported")
        """Holds a hash of the Python files, if the command's last run imported any of the package."""
        self.library_dirs: list[Path] = []

    @property
    def python_path(self) -> list[Path]:
        return [self._hook, self._site]

    def has_changed(self) -> bool:
        """Whether the command imported the package, and its Python files have changed since."""
        return self._imported.exists() and self._imported.read_text() != self._python_hash()

    @contextmanager
    def laid_out(self) -> Iterator[None]:
        """Lay the package out for one run, and keep the files that the run writes into it."""
        storage.remove_tree(self._folder)
        entries = self._entries()
        for path, entry in entries.items():
            # The assemble stage reports a path that is both a file and a folder.
            with suppress(FileExistsError, NotADirectoryError, IsADirectoryError):
                # Code resolves `__file__` to find its neighbours, and generators overwrite stubs.
                is_copied = path.endswith(_PYTHON_SUFFIXES) and not self._may_change(entry)
                _place(entry, self._site / path, is_copied=is_copied)
        self._add_metadata()
        self._add_hook()
        self._link_surroundings()
        self.library_dirs = self._find_library_dirs(entries)
        before = _stamps(self._project)
        yield
        self._keep_written(before, entries)
        self._imported.unlink(missing_ok=True)
        if (self._hook / "imported").exists():
            storage.write_if_changed(self._imported, self._python_hash())

    def _entries(self) -> dict[str, Entry]:
        """By path in site-packages."""
        # This build has a collector of its own, so that what is skipped is not noted twice.
        build = self._build.with_plan(self._build.spec, self._build.plan)
        produced = Produced(list(self._earlier.entries), toolkits=self._earlier.toolkits)
        generated = Generated(self._generated, declared_products(build, self._generated))
        # What is missing may be this command's to make. If not, its producer will say so.
        for path, source in build.plan.config.package_sources.items():
            with suppress(WheelsetError):
                produced.entries += collect_packages(build, {path: source}, generated)
        for producer in producers_for(build.plan):
            if not isinstance(producer, PackagesProducer):
                with suppress(WheelsetError):
                    producer.preview(build, produced)
        for wheel in build.prebuilt_parts.wheels.values():
            produced.entries += wheel.manifest
        produced.overrides |= self._earlier.overrides
        for job in command_jobs(build):
            if job.key == self._job.key:
                break
            produced.overrides |= written_into_package(job)
        produced.apply_overrides()

        entries: dict[str, Entry] = {}
        for entry in produced.entries:
            if not scheme_of(entry.path) and not path_fault(entry.path):
                entries.setdefault(installed_path(entry.moved_from or entry.path), entry)
        return entries

    def _may_change(self, entry: Entry) -> bool:
        """A command may write a module in the checkout, and then import it."""
        return isinstance(entry.content, OnDisk) and self._is_product(entry.content.path)

    def _python_hash(self) -> str:
        digests = {}
        for path, entry in sorted(self._entries().items()):
            if path.endswith(".py") and not self._may_change(entry):
                digests[path] = entry.content.digest()
        return short_hash(digests)

    def _add_metadata(self) -> None:
        """Many packages ask importlib.metadata for their version as they are imported."""
        plan = self._build.plan
        folder = self._site / f"{re.sub(r'[-.]', '_', plan.main.name)}-{plan.version}.dist-info"
        for name, text in plan.main.dist_info.items():
            content.Generated(text).save(folder / name)
        if loader := plan.config.libraries.loader:
            content.Generated(_LOADER).save(self._site / f"{loader.replace('.', '/')}.py")

    def _add_hook(self) -> None:
        packages = self._build.plan.config.package_sources
        plan = {
            "site": str(self._site),
            "sources": {path: str(self._build.path(source)) for path, source in packages.items()},
        }
        content.Generated(runtime.render("assembled", plan)).save(self._hook / "sitecustomize.py")

    def _find_library_dirs(self, entries: Mapping[str, Entry]) -> list[Path]:
        build = self._build
        libraries = [path for path in entries if _SHARED_LIBRARY.fullmatch(os.path.basename(path))]
        folders = [(self._site / path).parent for path in libraries]
        folders += map(build.path, build.plan.config.libraries.search)
        for rule in build.plan.config.libraries.from_wheel:
            if distribution := build.target.installed.get(requirement_name(rule.requirement)):
                files = [
                    path for path in distribution.files if _SHARED_LIBRARY.fullmatch(os.path.basename(path))
                ]
                folders += [(distribution.site / path).parent for path in files]
        return list(dict.fromkeys(folders))

    def _link_surroundings(self) -> None:
        """Add the project's other files, as long as no import can mistake them for the wheel's."""
        for name in [folder for folder, _, _ in os.walk(self._project)]:
            folder = Path(name)
            for item in self._in_checkout(folder).glob("*"):
                if not item.name.endswith(_SEEN_BY_IMPORTS) and not os.path.exists(item / "__init__.py"):
                    # The name may be taken, and Windows allows symbolic links only in developer mode.
                    with suppress(OSError):
                        (folder / item.name).symlink_to(item)

    def _in_checkout(self, path: Path) -> Path:
        source = None
        if path.is_relative_to(self._site):
            source = source_of(self._build, path.relative_to(self._site).as_posix())
        return source or self._build.plan.root / path.relative_to(self._project)

    def _keep_written(self, before: Mapping[Path, list[int]], entries: Mapping[str, Entry]) -> None:
        """A file goes to the wheel, unless it lies outside the packages or `outputs` promise it to the checkout."""
        kept = _written_folder(self._job)
        storage.remove_tree(kept)
        top_level = set(map(_top_level_name, entries))
        for file, stamp in _stamps(self._project).items():
            if before.get(file) == stamp or "__pycache__" in file.parts:
                continue
            destination = self._in_checkout(file)
            if file.is_relative_to(self._site) and str(destination) not in self._job.outputs:
                path = file.relative_to(self._site).as_posix()
                if _top_level_name(path) in top_level:
                    destination = kept / path
            destination.parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(file, destination)


def written_into_package(job: CommandJob) -> dict[str, Entry | None]:
    """What the command's last run wrote into the assembled package, by path in the wheel."""
    folder = _written_folder(job)
    if not folder.is_dir():
        return {}
    entries = list(job.build.collector.collect(folder, "", job.label, None))
    for entry in entries:
        entry.native = True
    return {entry.path: entry for entry in entries}


def _packages_folder(build: Build) -> Path:
    """The folder that holds the project's packages, such as src, relative to the project."""
    for path, source in build.plan.config.package_sources.items():
        folder = Path(str(build.path(source)).removesuffix(os.path.normpath(path)))
        if folder != build.path(source) and folder.is_relative_to(build.plan.root):
            return folder.relative_to(build.plan.root)
    return Path()


def _written_folder(job: CommandJob) -> Path:
    return job.state_file.with_suffix(".written")


def _place(entry: Entry, path: Path, *, is_copied: bool) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    if isinstance(entry.content, OnDisk) and not is_copied:
        # Windows allows symbolic links only in developer mode.
        with suppress(OSError):
            path.symlink_to(entry.content.path)
            return
    entry.content.save(path)
    if entry.executable:
        path.chmod(0o755)


def _top_level_name(path: str) -> str:
    return path.partition("/")[0].partition(".")[0]


def _stamps(folder: Path) -> dict[Path, list[int]]:
    files = [Path(parent, name) for parent, _, names in os.walk(folder) for name in names]
    return {file: stamp_of(file) for file in files if not file.is_symlink()}
