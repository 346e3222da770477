"""Finds and lists the modules of one folder."""

from __future__ import annotations

from importlib.machinery import EXTENSION_SUFFIXES, SOURCE_SUFFIXES, ExtensionFileLoader, ModuleSpec

from .loader import SourceLoader, TraceRulesLoader
from .view import BUILT, FOLDER, join

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator

    from .install import Install
    from .view import View

_SUFFIXES = (*EXTENSION_SUFFIXES, *SOURCE_SUFFIXES)


class FolderFinder:
    """Takes the place of Python's FileFinder for one entry of a package's `__path__`."""

    def __init__(self, install: Install, folder: str, path: str) -> None:
        self.path = path
        self._install = install
        self._folder = folder

    @property
    def _view(self) -> View:
        """A build replaces it, and Python keeps its finders."""
        return self._install.view

    def find_spec(self, name: str, target: object = None) -> ModuleSpec | None:
        """In Python's order: a package, a module, and then a part of a namespace package."""
        stem = name.rpartition(".")[2]
        inner = join(self._folder, stem)
        listing = self._view.listing(self._folder)
        is_folder = listing.get(stem) == FOLDER
        inner_listing = self._view.listing(inner) if is_folder else {}
        if is_folder and (init := _file_of(inner_listing, "__init__")):
            spec = self._spec(name, inner, init, inner_listing[init])
            spec.submodule_search_locations = [self._install.location(inner)]
        elif file := _file_of(listing, stem):
            spec = self._spec(name, self._folder, file, listing[file])
        elif is_folder and self._view.holds_files(inner):
            if self._view.plain_source(inner) is None:
                # Python reads a namespace package's resources without asking us.
                self._install.refresh()
            spec = ModuleSpec(name, None)
            spec.submodule_search_locations = [self._install.location(inner)]
        else:
            return None
        if target is not None and isinstance(spec.loader, SourceLoader):
            # A reload creates no module, and takes `__file__` from the spec as it is.
            spec.loader.get_code(name)
        return spec

    def find_module(self, name: str) -> object:
        """Before Python 3.12, code that walks packages calls this."""
        spec = self.find_spec(name)
        return spec.loader if spec else None

    def iter_modules(self, prefix: str = "") -> Iterator[tuple[str, bool]]:
        """For pkgutil: each module, and whether it is a package."""
        found: dict[str, bool] = {}
        for name, kind in self._view.listing(self._folder).items():
            if kind == FOLDER:
                if "." not in name and _file_of(self._view.listing(join(self._folder, name)), "__init__"):
                    found[name] = True
                continue
            stem, dot, rest = name.partition(".")
            if dot + rest in _SUFFIXES and stem not in ("", "__init__"):
                found.setdefault(stem, False)
        return ((prefix + name, found[name]) for name in sorted(found))

    def invalidate_caches(self) -> None:
        """Every search looks at the folder's date."""

    def _spec(self, name: str, folder: str, file_name: str, source: str) -> ModuleSpec:
        in_wheel = join(folder, file_name)
        if source == BUILT:
            source = self._view.in_tree(in_wheel)
        spec = ModuleSpec(name, None, origin=source)
        spec.has_location = True
        if not file_name.endswith(tuple(SOURCE_SUFFIXES)):
            if self._view.is_mixed:
                # Its run path starts from where it is opened.
                spec.origin = self._install.link_to(in_wheel, source)
            assert spec.origin
            spec.loader = ExtensionFileLoader(name, spec.origin)
            return spec
        loader = TraceRulesLoader if name == TraceRulesLoader.MODULE else SourceLoader
        spec.loader = loader(self._install, spec, source, in_wheel)
        # Code may look beside a package without importing it. Any other module gets its link as it is loaded.
        if file_name != "__init__.py":
            return spec
        # pytest asks in the source folder, and wants to be answered with the very file that it has in mind.
        is_asked_in_tree = self.path == self._view.in_tree(self._folder)
        if is_asked_in_tree and self._install.lies_by_built_files(in_wheel):
            spec.origin = self._install.link_to(in_wheel, source)
        return spec


def _file_of(listing: dict[str, str], stem: str) -> str | None:
    first = None
    for suffix in _SUFFIXES:
        kind = listing.get(stem + suffix, FOLDER)
        # A module that an older tool built in place must not hide ours, whichever suffix Python prefers.
        if kind == BUILT:
            return stem + suffix
        if kind != FOLDER and first is None:
            first = stem + suffix
    return first
