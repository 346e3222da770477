"""What a set's Python files do to the search for DLLs, and which of them run before a binary is opened."""

from __future__ import annotations

import ast
import posixpath
import re
import warnings
from collections.abc import Iterator, Set
from dataclasses import dataclass, field
from enum import Enum, auto
from typing import NamedTuple

from wheelset.link.dll_search.paths import PREFIX, SITE_PACKAGES, UNKNOWN, Module, last_name, text_of
from wheelset.link.graph import Node
from wheelset.link.loader_data import LauncherPlan, LoaderPlan, parse_plan
from wheelset.wheel.manifest import installed_path, scheme_of
from wheelset.wheel.wheel_set import WheelSet

_ADDERS = ("add_dll_directory", "AddDllDirectory", "SetDllDirectoryW", "SetDllDirectoryA")
_OPENER = re.compile(r"(C|Win|Py|Ole)DLL|LoadLibrary(Ex)?[AW]?|dlopen|load_library")
# A file without any of these words need not be parsed.
_WORDS = (*_ADDERS, "DLL(", "LoadLibrary", "dlopen(", "load_library(", '"PATH"', "'PATH'", '"Path"', "'Path'")
_IMPORT = re.compile(r"import(\s*\([^)]*\)|[^\n]*)")
_FROM = re.compile(r"from\s+([\w.]+)\s+import")
_SETS_VARIABLE = re.compile(
    r"""environ\[["'](\w+)["']\]\s*\+?=[^=]|(?:putenv|environ\.setdefault)\(\s*["'](\w+)"""
)
_NEVER_IMPORTED = {"test", "tests", "testing", "examples", "demos"}
_SCHEME_FOLDERS = {"{data}": PREFIX, "{scripts}": f"{PREFIX}/scripts"}


class Action(Enum):
    ADDS_FOLDER = auto()
    EXTENDS_PATH = auto()
    LOADS = auto()


class Effect(NamedTuple):
    action: Action
    path: str
    """As `paths` writes them."""


@dataclass(eq=False)
class _Source:
    path: str
    package: str | None
    """The outermost one that holds it."""
    imports: set[str]
    """The words of its import statements."""
    effects: list[Effect] = field(default_factory=list)
    plan: LoaderPlan | LauncherPlan | None = None

    @property
    def name(self) -> str:
        return posixpath.basename(self.path.removesuffix(".py").removesuffix("/__init__"))


def place_of(path: str) -> str:
    """Where a wheel's file is installed, as `paths` writes that."""
    scheme = scheme_of(path)
    if not scheme:
        return f"{SITE_PACKAGES}/{installed_path(path)}"
    return _SCHEME_FOLDERS.get(scheme, f"{PREFIX}/{scheme}") + path.removeprefix(scheme)


class Evidence:
    def __init__(self, wheel_set: WheelSet) -> None:
        entries = {
            installed_path(entry.path): entry
            for wheel in wheel_set.wheels
            for entry in wheel.manifest
            if entry.path.endswith((".py", ".pth"))
        }
        self._wheel_set = wheel_set
        self._files = set(entries)
        self._sources: dict[str, _Source] = {}
        telling = {}
        set_variables = set()
        for path, entry in entries.items():
            text = entry.content.read().decode("utf-8-sig", errors="replace")
            if path.endswith(".pth"):
                text = "\n".join(
                    line for line in text.splitlines() if line.startswith(("import ", "import\t"))
                )
            self._sources[path] = _Source(path, self._package_of(path), _imported_words(text))
            if "environ" in text or "putenv" in text:
                set_variables |= {"".join(names).upper() for names in _SETS_VARIABLE.findall(text)}
            if any(word in text for word in _WORDS):
                telling[path] = text
        for path, text in telling.items():
            source = self._sources[path]
            source.plan = parse_plan(text)
            source.effects = list(
                _of_plan(source.plan) if source.plan else _of_code(text, path, set_variables)
            )
        self._telling = [self._sources[path] for path in telling]
        self._imported_by: dict[str | None, set[str]] = {}
        for source in self._sources.values():
            if not _is_never_imported(source.path):
                self._imported_by.setdefault(source.package, set()).update(source.imports)

    def certain(self, root: Node) -> frozenset[Effect]:
        """What is done, to known paths, whenever `root` is opened."""
        effects = [effect for source in self._running_before(root) for effect in source.effects]
        return frozenset(effect for effect in effects if UNKNOWN not in effect.path)

    def possible(self, root: Node) -> frozenset[Effect]:
        """All that may have been done by then."""
        before = self._running_before(root)
        effects = []
        for source in self._telling:
            imports_it = _stem(root) in source.imports and not _is_never_imported(source.path)
            if source in before or imports_it:
                effects += source.effects
            elif self._may_run_before(source, root):
                # Many a package has a helper that opens whichever library it is given.
                effects += [item for item in source.effects if item != (Action.LOADS, UNKNOWN)]
        return frozenset(effects)

    def folders_of_others(self) -> list[str]:
        """The added folders in site-packages in which the set has no file, in lower case."""
        own = {
            posixpath.dirname(place_of(entry.path)).lower()
            for wheel in self._wheel_set.wheels
            for entry in wheel.manifest
        }
        effects = [effect for source in self._telling for effect in source.effects]
        added = {posixpath.normpath(path.lower()) for action, path in effects if action is Action.ADDS_FOLDER}
        start = f"{SITE_PACKAGES}/"
        return [folder.removeprefix(start) for folder in sorted(added - own) if folder.startswith(start)]

    def is_imported(self, module: Node) -> bool:
        """Whether the set's own code imports it."""
        return any(_stem(module) in words for words in self._imported_by.values())

    def _running_before(self, root: Node) -> list[_Source]:
        """Its packages' __init__.py, .pth files, and what those import themselves."""
        folder = posixpath.dirname(installed_path(root.path))
        inits = [f"{parent}/__init__.py" for parent in _folders_down_to(posixpath.join(folder, _stem(root)))]
        first = [self._sources[path] for path in inits if path in self._sources]
        first += [
            source for path, source in self._sources.items() if path.endswith(".pth") and "/" not in path
        ]
        found = []
        for source in self._telling:
            if source.plan:
                runs = self._serves(source, root)
            else:
                runs = any(source is other or _imports(other, source) for other in first)
            if runs:
                found.append(source)
        return found

    def _serves(self, generated: _Source, root: Node) -> bool:
        assert generated.plan
        if isinstance(generated.plan, LauncherPlan):
            return generated.plan.program == root.path
        if any(root.module in library.modules for library in generated.plan.libraries):
            return True
        package = self._package_of(installed_path(root.path))
        return not root.module and (package is None or generated.package in (None, package))

    def _may_run_before(self, source: _Source, root: Node) -> bool:
        if _is_never_imported(source.path) or isinstance(source.plan, LauncherPlan):
            return False
        package = self._package_of(installed_path(root.path))
        if package is None or source.package in (None, package):
            return True
        return self._uses(package, source.package) or self._uses(source.package, package)

    def _uses(self, package: str | None, other: str | None) -> bool:
        return posixpath.basename(other or "") in self._imported_by.get(package, ())

    def _package_of(self, path: str) -> str | None:
        folders = _folders_down_to(posixpath.dirname(path))
        return next((folder for folder in folders if f"{folder}/__init__.py" in self._files), None)


def _stem(node: Node) -> str:
    return node.name.partition(".")[0]


def _folders_down_to(folder: str) -> list[str]:
    parts = folder.split("/")
    return ["/".join(parts[: count + 1]) for count in range(len(parts))]


def _is_never_imported(path: str) -> bool:
    return not _NEVER_IMPORTED.isdisjoint(path.lower().split("/")[1:-1])


def _imports(importer: _Source, source: _Source) -> bool:
    is_in_reach = source.package in (None, importer.package) or importer.package is None
    is_top_package = source.path == f"{source.package}/__init__.py"
    return source.name in importer.imports and (is_in_reach or is_top_package)


def _imported_words(text: str) -> set[str]:
    return set(re.findall(r"\w+", " ".join([*_IMPORT.findall(text), *_FROM.findall(text)])))


def _of_plan(plan: LoaderPlan | LauncherPlan) -> Iterator[Effect]:
    libraries = list(plan.libraries)
    if isinstance(plan, LauncherPlan):
        yield Effect(Action.EXTENDS_PATH, _SCHEME_FOLDERS["{scripts}"])
    else:
        libraries += [library for group in plan.groups for library in group.libraries]
    for library in libraries:
        for path in map(place_of, library.paths):
            if library.export or isinstance(plan, LauncherPlan):
                yield Effect(Action.EXTENDS_PATH, posixpath.dirname(path))
            else:
                yield Effect(Action.ADDS_FOLDER, posixpath.dirname(path))
                yield Effect(Action.LOADS, path)


def _of_code(text: str, path: str, set_variables: Set[str]) -> Iterator[Effect]:
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            tree = ast.parse(text)
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        # It may be written for another Python than this one.
        yield Effect(Action.ADDS_FOLDER if any(name in text for name in _ADDERS) else Action.LOADS, UNKNOWN)
        return
    module = Module(tree, place_of(path), set_variables)
    called = {node.func for node in module.nodes if isinstance(node, ast.Call)}
    for node in module.nodes:
        if _passes_adder_on(node, called):
            yield Effect(Action.ADDS_FOLDER, UNKNOWN)
        elif found := _action_of(node):
            action, argument = found
            for listed in module.paths_of(argument):
                yield from (Effect(action, item) for item in listed.split(";") if item)


def _action_of(node: ast.AST) -> tuple[Action, ast.expr] | None:
    match node:
        case ast.Call(func=function, args=[key, value]) if last_name(function) == "putenv" and _is_path(key):
            return Action.EXTENDS_PATH, value
        case (
            ast.Call(func=function, args=[argument, *_])
            | ast.Call(func=function, keywords=[ast.keyword(value=argument), *_])
        ):
            if last_name(function) in _ADDERS:
                return Action.ADDS_FOLDER, argument
            if _OPENER.fullmatch(last_name(function)):
                return Action.LOADS, argument
        case ast.Assign(targets=[ast.Subscript(slice=key)]) | ast.AugAssign(target=ast.Subscript(slice=key)):
            if _is_path(key):
                return Action.EXTENDS_PATH, node.value
    return None


def _is_path(key: ast.expr) -> bool:
    return (text_of(key) or "").upper() == "PATH"


def _passes_adder_on(node: ast.AST, called: set[ast.expr]) -> bool:
    """Whether the function gets another name, under which its calls would be missed."""
    match node:
        case ast.Attribute(attr="add_dll_directory"):
            return node not in called
        case ast.alias(name="add_dll_directory", asname=str()):
            return True
        case ast.Call(func=ast.Name(id="getattr"), args=[_, name, *_]):
            return text_of(name) in _ADDERS
    return False
