"""Whether the Pythons that a tag lets in can import a wheel's modules."""

from __future__ import annotations

from collections.abc import Iterator

from wheelset.link.graph import Node
from wheelset.link.systems import system_for
from wheelset.target import Platform
from wheelset.target.abi import (
    ABI3,
    ABI3T,
    FIRST_ABI3T,
    STABLE_ABIS,
    BuiltFor,
    Interpreter,
    Suffix,
    built_for_dll,
    cpython_version,
    interpreters_of,
)
from wheelset.wheel.wheel import Tag

# These take a PyModuleDef, which starts with the header of an object. That differs without the GIL.
_TAKE_A_DEFINITION = frozenset(["PyModuleDef_Init", "PyModule_Create2"])
# Where the spelling of a suffix follows from a tag alone. On 32-bit Arm it also tells the kind of floats.
_PLAIN_ARCHS = ("x86_64", "i686", "aarch64", "universal2", "ppc64le", "s390x", "riscv64")
_FIRST_WITH_PLATFORM = (3, 5)
_FIRST_TO_KNOW_MUSL = (3, 11)


def abi_faults(nodes: list[Node], tag: Tag) -> Iterator[str]:
    interpreters = interpreters_of(tag.python, tag.abi)
    claim = f"the wheel is tagged {tag.python}-{tag.abi}"
    is_for_any_python = tag.abi == "none" and tag.python.startswith("py")
    # Libraries have no import name, and so are judged together.
    files: dict[str | None, list[Node]] = {}
    for node in nodes:
        if node.module or _built_for(node):
            files.setdefault(node.module, []).append(node)

    for alternatives in files.values():
        unserved = [item for item in interpreters if all(_obstacle(node, item) for node in alternatives)]
        for node in alternatives:
            built_for = _built_for(node)
            is_for_one_python = any(item.abi not in STABLE_ABIS for item in built_for)
            is_never_loaded = all(_obstacle(node, item) for item in interpreters)
            if unserved:
                yield f"{node.path} {_obstacle(node, unserved[0])}, and {claim}"
            elif is_for_one_python and is_never_loaded:
                yield f"{node.path} {_obstacle(node, interpreters[0])}, and {claim}"
            elif is_for_any_python and not Suffix.of(node.name) and node.module:
                yield f"{node.path} is an extension module, and {claim}"


def _obstacle(node: Node, interpreter: Interpreter) -> str | None:
    """Why an interpreter cannot load a binary."""
    for built_for in _built_for(node):
        if built_for.loads_in(interpreter):
            continue
        if built_for.abi not in STABLE_ABIS:
            return f"is built for {built_for.abi}"
        if built_for.abi == ABI3 and interpreter.free_threaded:
            return "is built for abi3, which a free-threaded Python does not load"
        if built_for.since_with_gil > built_for.since:
            return "links to python3t.dll, which a Python with a GIL has only since 3.15"
        return "has a suffix that Python imports only since 3.15"
    if node.module and interpreter.version:
        return _entry_point_obstacle(node, interpreter, interpreter.version)
    return None


def _entry_point_obstacle(node: Node, interpreter: Interpreter, version: tuple[int, int]) -> str | None:
    # The imports are at hand, and mostly spare reading the exports.
    has_definition = not _TAKE_A_DEFINITION.isdisjoint(node.binary.imports)
    if version < FIRST_ABI3T:
        if not has_definition and _exports(node, "PyModExport") and not _exports(node, "PyInit"):
            return "has no entry point but PyModExport, which Python calls only since 3.15"
    elif interpreter.abi == ABI3T and has_definition and not _exports(node, "PyModExport"):
        return "is defined by a PyModuleDef, which abi3t does not allow (it needs PyModExport)"
    return None


def _exports(node: Node, prefix: str) -> bool:
    """A U marks a name that is not ASCII."""
    names = {f"{prefix}{mark}_{module}" for module in node.binary.modules for mark in ("", "U")}
    return bool(node.binary.exports.among(names))


def _built_for(node: Node) -> list[BuiltFor]:
    """What a binary's file name states, and the DLLs of Python that it links to."""
    found = []
    if node.binary.uses_python and (suffix := Suffix.of(node.name)):
        # What is no module is opened by its path, whichever suffixes Python knows.
        found.append(suffix.built_for if node.module else BuiltFor(suffix.abi))
    return found + [dll for name in node.binary.needed if (dll := built_for_dll(name))]


def suffix_faults(suspects: list[Node], nodes: list[Node], platform_tag: str) -> Iterator[str]:
    """The modules that are compiled for one of the tag's platforms, and named for another."""
    faults: dict[Node, str] = {}
    for tag in platform_tag.split("."):
        platform = Platform.from_tag(tag)
        if platform is None or platform.arch not in _PLAIN_ARCHS:
            continue
        modules = [node for node in nodes if node.module and _is_compiled_for(node, platform)]
        misnamed = [node for node in modules if node in suspects and not _is_named_for(node, platform)]
        served = {node.module for node in modules if node not in misnamed}
        for node in misnamed:
            if node.module not in served:
                faults.setdefault(node, f"{node.path} has a suffix that no Python imports on {tag}")
    yield from faults.values()


def _is_compiled_for(node: Node, platform: Platform) -> bool:
    """A package may carry binaries for other platforms too."""
    binary = node.binary
    return binary.format == system_for(platform).format and binary.has_code_for(platform.archs)


def _is_named_for(node: Node, platform: Platform) -> bool:
    is_windows = platform.os == "windows"
    if node.name.endswith(".pyd") != is_windows:
        return False
    suffix = Suffix.of(node.name)
    if suffix is None:
        return True
    if suffix.abi in STABLE_ABIS and is_windows:
        return False
    if suffix.abi in STABLE_ABIS and not suffix.platform:
        return True
    version = FIRST_ABI3T if suffix.abi in STABLE_ABIS else cpython_version(suffix.abi)
    if version is None or version < _FIRST_WITH_PLATFORM:
        return True
    # A plain linux tag names no C library, and an older Python on musl has either spelling.
    is_either_libc = platform.version == (0, 0) or (platform.libc == "musl" and version < _FIRST_TO_KNOW_MUSL)
    libcs = ["glibc", "musl"] if is_either_libc else [platform.libc]
    return any(suffix.text == platform._replace(libc=libc).suffix_for(suffix.abi) for libc in libcs)
