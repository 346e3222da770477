"""The paths that an expression in a package's source may stand for, once the package is installed.

A path is a string below PREFIX, and may hold a glob's `*`, or UNKNOWN for a piece that only running the code would
tell. Every branch counts as taken, and a list stands for all its items.
"""

from __future__ import annotations

import ast
import itertools
import posixpath
import re
from collections.abc import Callable, Iterable, Set
from typing import NamedTuple

PREFIX = "/prefix"
SITE_PACKAGES = f"{PREFIX}/lib/site-packages"
UNKNOWN = "\0"

Paths = set[str]
Function = ast.FunctionDef | ast.AsyncFunctionDef

_ELSEWHERE = "/elsewhere"
_CONSTANTS = {
    "sep": "/",
    "pathsep": ";",
    "pardir": "..",
    "curdir": ".",
    "prefix": PREFIX,
    "exec_prefix": PREFIX,
    "base_prefix": _ELSEWHERE,
    "base_exec_prefix": _ELSEWHERE,
}
# These give their last argument again, and those their object, as far as a path is concerned.
_PASSING_FUNCTIONS = (
    *("abspath", "realpath", "normpath", "normcase", "expanduser", "fspath", "fsdecode", "str", "c_wchar_p"),
    *("list", "tuple", "set", "sorted", "reversed", "filter", "glob", "iglob"),
)
_PASSING_METHODS = ("resolve", "absolute", "as_posix", "strip", "lower", "encode", "decode", "copy")
_PATH_CLASSES = ("Path", "PurePath", "WindowsPath")
_GROWING_METHODS = ("append", "extend", "insert", "add")
# Assignments that refer to each other can be combined in very many ways.
_MAX_STEPS = 5000
_MAX_PATHS = 256


class _Assignment(NamedTuple):
    value: ast.expr | None
    """None if it cannot be told."""
    repeats: bool = False
    """Whether it is in a loop that may apply it to its own result."""


class _TooInvolved(Exception):
    pass


def last_name(node: ast.expr) -> str:
    """Such as join, for os.path.join."""
    if isinstance(node, ast.Attribute):
        return node.attr
    return node.id if isinstance(node, ast.Name) else ""


def text_of(node: ast.expr) -> str | None:
    if isinstance(node, ast.Constant) and isinstance(node.value, str):
        return node.value
    return None


def as_pattern(path: str) -> re.Pattern[str]:
    """What matches the installed paths, in lower case, that this one may be."""
    path = path.lower().replace("\\", "/")
    if not path.startswith(("/", UNKNOWN)) and path[1:2] != ":":
        # The working directory, or a search for a bare name, decides.
        path = f"{UNKNOWN}/{path}"
    if path.startswith((PREFIX, UNKNOWN)):
        # An unknown piece may lead upwards, and the parent of one may be anywhere.
        path = re.sub(r"^.*/\0", UNKNOWN, path)
        path = re.sub(r"^.*\0.*/\.\.(?=/|$)", UNKNOWN, path)
    pieces = re.split(r"([\0*]*(?:\0|\*\*)[\0*]*|\*)", posixpath.normpath(path))
    texts = map(re.escape, pieces[::2])
    wildcards = ["[^/]*" if piece == "*" else ".*" for piece in pieces[1::2]]
    return re.compile("".join(text + wild for text, wild in zip(texts, [*wildcards, ""], strict=True)))


class Module:
    """One source file. `set_variables` are the environment variables that any code of the package sets."""

    def __init__(self, tree: ast.Module, path: str, set_variables: Set[str]) -> None:
        self._path = path
        self._set_variables = set_variables
        self.nodes = list(ast.walk(tree))
        self._parents = {child: node for node in self.nodes for child in ast.iter_child_nodes(node)}
        self._functions = {node.name: node for node in self.nodes if isinstance(node, Function)}
        self._assignments: dict[tuple[ast.AST | None, str], list[_Assignment]] = {}
        self._imported: dict[str, str] = {}
        self._active: list[_Assignment] = []
        self._steps = 0
        for node in self.nodes:
            self._note(node)

    def paths_of(self, node: ast.expr) -> Paths:
        self._steps = 0
        self._active.clear()
        try:
            return self._value(node)
        except (_TooInvolved, RecursionError):
            return {UNKNOWN}

    def _note(self, node: ast.AST) -> None:
        match node:
            case ast.Assign(targets=targets, value=value):
                for target in targets:
                    self._assign(target, value)
            case ast.AnnAssign(value=ast.expr() as value) | ast.NamedExpr(value=value):
                self._assign(node.target, value)
            case ast.AugAssign(target=target):
                self._assign(target, ast.BinOp(target, node.op, node.value))
            case ast.For() | ast.comprehension():
                self._assign(node.target, node.iter)
            case ast.withitem(optional_vars=ast.expr() as target):
                self._assign(target, None)
            case ast.Call(func=ast.Attribute(value=target, attr=method), args=[*_, item]):
                if method in _GROWING_METHODS:
                    self._assign(target, item)
            case ast.Import(names=aliases):
                self._imported |= {alias.asname or alias.name: alias.name for alias in aliases}
        if isinstance(node, ast.Call) and last_name(node.func) in self._functions:
            self._pass_arguments(node, self._functions[last_name(node.func)])

    def _assign(self, target: ast.expr, value: ast.expr | None) -> None:
        if isinstance(target, ast.Tuple | ast.List):
            for item in target.elts:
                self._assign(item, None)
        elif isinstance(target, ast.Name | ast.Attribute):
            around = self._around(target)
            assignment = _Assignment(value, repeats=any(map(_counts_or_waits, around)))
            self._assignments.setdefault(self._keys(target)[0], []).append(assignment)

    def _pass_arguments(self, call: ast.Call, function: Function) -> None:
        names = [parameter.arg for parameter in function.args.args if parameter.arg not in ("self", "cls")]
        given = dict(zip(names, call.args, strict=False)) | {item.arg: item.value for item in call.keywords}
        for name in names:
            self._assignments.setdefault((function, name), []).append(_Assignment(given.get(name)))

    def _around(self, node: ast.AST) -> list[ast.AST]:
        around = []
        while node in self._parents:
            node = self._parents[node]
            around.append(node)
        return around

    def _keys(self, node: ast.Name | ast.Attribute) -> list[tuple[ast.AST | None, str]]:
        """The innermost scope first. All attributes of one name count as one variable."""
        if isinstance(node, ast.Attribute):
            return [(None, f".{node.attr}")]
        functions = [scope for scope in self._around(node) if isinstance(scope, Function)]
        return [(scope, node.id) for scope in [*functions, None]]

    def _value(self, node: ast.expr | None) -> Paths:
        self._steps += 1
        if self._steps > _MAX_STEPS:
            raise _TooInvolved
        match node:
            case ast.Constant(value=str() as text):
                return {text.replace("\\", "/")}
            case ast.Constant(value=None):
                return set()
            case ast.Name() | ast.Attribute():
                return self._named(node)
            case (
                ast.List(elts=items) | ast.Tuple(elts=items) | ast.Set(elts=items) | ast.BoolOp(values=items)
            ):
                return self._any_of(items)
            case ast.IfExp():
                return self._any_of([node.body, node.orelse])
            case ast.ListComp(elt=item) | ast.SetComp(elt=item) | ast.GeneratorExp(elt=item):
                return self._value(item)
            case ast.NamedExpr(value=item) | ast.FormattedValue(value=item) | ast.Starred(value=item):
                return self._value(item)
            case ast.JoinedStr(values=pieces):
                return _combined("".join, map(self._value, pieces))
            case ast.BinOp(op=ast.Div()):
                return self._joined([node.left, node.right])
            case ast.BinOp(op=ast.Add()):
                return self._sum(node)
            case ast.Subscript():
                return self._item(node)
            case ast.Call():
                return self._result(node)
        return {UNKNOWN}

    def _any_of(self, nodes: Iterable[ast.expr | None]) -> Paths:
        return {path for node in nodes for path in self._value(node)}

    def _joined(self, nodes: list[ast.expr]) -> Paths:
        if not nodes or any(isinstance(node, ast.Starred) for node in nodes):
            return {UNKNOWN}
        return _combined(lambda pieces: posixpath.join(*pieces), map(self._value, nodes))

    def _sum(self, node: ast.BinOp) -> Paths:
        """Of strings or of lists. Where no operand shows which, both count."""
        left = self._value(node.left)
        right = self._value(node.right)
        operands = (node.left, node.right)
        if any(isinstance(operand, ast.List | ast.Tuple | ast.ListComp) for operand in operands):
            return left | right
        concatenated = _combined("".join, [left, right])
        if any(isinstance(operand, ast.Constant | ast.JoinedStr | ast.Attribute) for operand in operands):
            return concatenated
        return concatenated | left | right

    def _named(self, node: ast.Name | ast.Attribute) -> Paths:
        name = last_name(node)
        if name in ("__file__", "__path__"):
            file = self._path
            if isinstance(node, ast.Attribute):
                file = self._file_of(node.value)
            return {file if name == "__file__" else _parent(file)}
        if isinstance(node, ast.Attribute):
            if name == "parent":
                return set(map(_parent, self._value(node.value)))
            if name in _CONSTANTS and last_name(node.value) in ("os", "path", "sys"):
                return {_CONSTANTS[name]}
        for key in self._keys(node):
            if key in self._assignments:
                return self._assigned(self._assignments[key])
        return {UNKNOWN}

    def _file_of(self, module: ast.expr) -> str:
        """A name with a dot may be that of a package or of a module in one, so its folder is not known."""
        name = self._imported.get(ast.unparse(module))
        if name is None or "." in name:
            return UNKNOWN
        return f"{SITE_PACKAGES}/{name}/__init__.py"

    def _assigned(self, assignments: list[_Assignment]) -> Paths:
        paths: Paths = set()
        for assignment in assignments:
            if assignment not in self._active:
                self._active.append(assignment)
                paths |= self._value(assignment.value)
                self._active.pop()
            elif assignment.repeats:
                paths.add(UNKNOWN)
        return paths

    def _item(self, node: ast.Subscript) -> Paths:
        match node.value, node.slice:
            case container, key if last_name(container) == "environ":
                return self._variable(key)
            case ast.Attribute(attr="parents", value=path), ast.Constant(value=int() as index):
                return {f"{item}{'/..' * (min(index, _MAX_PATHS) + 1)}" for item in self._value(path)}
            case ast.Call(func=ast.Attribute(attr="split", value=owner), args=[path]), ast.Constant(value=0):
                if last_name(owner) == "path":
                    return set(map(_parent, self._value(path)))
            case container, _ if last_name(container) == "__path__":
                return self._value(container)
        return {UNKNOWN}

    def _variable(self, key: ast.expr) -> Paths:
        """What the user has set leads nowhere in the wheel."""
        name = text_of(key)
        if name is None or name.upper() in self._set_variables:
            return {UNKNOWN}
        return {_ELSEWHERE}

    def _result(self, call: ast.Call) -> Paths:
        name = last_name(call.func)
        if isinstance(call.func, ast.Name) and name in self._functions:
            returns = [node for node in ast.walk(self._functions[name]) if isinstance(node, ast.Return)]
            return self._any_of(node.value for node in returns) or {UNKNOWN}
        if isinstance(call.func, ast.Attribute) and (paths := self._of_method(call.func, call.args)):
            return paths
        if not call.args:
            return {UNKNOWN}
        if name == "join" or name in _PATH_CLASSES:
            return self._joined(call.args)
        if name == "dirname":
            return set(map(_parent, self._value(call.args[0])))
        if name == "getenv":
            return self._variable(call.args[0]) | self._any_of(call.args[1:])
        if name == "listdir":
            return {"*"}
        if name in _PASSING_FUNCTIONS:
            return self._value(call.args[-1])
        return {UNKNOWN}

    def _of_method(self, method: ast.Attribute, arguments: list[ast.expr]) -> Paths:
        """Empty if it is no method of a string or a path, but perhaps a module's function."""
        owner = method.value
        match method.attr, arguments:
            case "get", [key, *defaults] if last_name(owner) == "environ":
                return self._variable(key) | self._any_of(defaults)
            case "join", [items] if self._value(owner) == {";"}:
                return self._value(items)
            case "join", [_] if last_name(owner) != "path":
                return {UNKNOWN}
            case "split", [separator] if self._value(separator) == {";"}:
                return {piece for path in self._value(owner) for piece in path.split(";")}
            case "joinpath", _:
                return self._joined([owner, *arguments])
            case "glob", [pattern] if last_name(owner) != "glob":
                return self._joined([owner, pattern])
            case "with_name", [name]:
                return self._joined([owner, ast.Constant(".."), name])
            case name, _ if name in _PASSING_METHODS:
                return self._value(owner)
        return set()


def _counts_or_waits(node: ast.AST) -> bool:
    if isinstance(node, ast.For) and isinstance(node.iter, ast.Call):
        return last_name(node.iter.func) == "range"
    return isinstance(node, ast.While)


def _parent(path: str) -> str:
    return f"{path}/.."


def _combined(combine: Callable[[tuple[str, ...]], str], choices: Iterable[Paths]) -> Paths:
    combinations = list(itertools.islice(itertools.product(*choices), _MAX_PATHS + 1))
    if len(combinations) > _MAX_PATHS:
        raise _TooInvolved
    return set(map(combine, combinations))
