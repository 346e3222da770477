"""Describes an ELF file as the dynamic loader sees it."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from typing import NamedTuple

from wheelset.binary import elf, elf_notes, elf_symbols
from wheelset.binary.elf import Elf
from wheelset.binary.elf_exports import ElfExports
from wheelset.binary.elf_symbols import BINDING_SHIFT, SHN_UNDEF, STB_WEAK, VERSION_INDEX_MASK, SymbolTable
from wheelset.binary.model import INIT_PREFIXES, Binary, Binding, Malformed, module_of
from wheelset.wheel.content import Content

_MACHINES = {
    3: "i686",
    8: "mips",
    20: "ppc",
    21: "ppc64",
    22: "s390x",
    40: "armv7l",
    62: "x86_64",
    164: "hexagon",
    183: "aarch64",
    243: "riscv64",
    258: "loongarch64",
}
# CUDA, Intel GT and AMD GPU code, which a driver loads as data.
_GPU_MACHINES = {190, 205, 224}

_INIT_PREFIX = re.compile("|".join(INIT_PREFIXES).encode())
_SMALLEST_PAGE_SIZE = 4096


class _Symbols(NamedTuple):
    imports: dict[int, str]
    """By their index in the symbol table."""
    weak_imports: list[str]
    modules: list[str]


def read_elf(content: Content, label: str) -> Binary | None:
    """Describe an ELF file. None for object files, GPU code and separate debug symbols."""
    file = Elf(content)
    if not _is_loadable(file):
        return None
    _check_segments(file)
    _check_strings_that_edits_read(file)

    needed = tuple(file.strings[name] for name in file.values_of(elf.DT_NEEDED))
    table = elf_symbols.symbol_table(file)
    symbols = _read_symbols(file, table)
    version_indexes = elf_symbols.symbol_versions(file, table.size)
    required = _required_versions(file)
    bindings = _bindings(symbols.imports, version_indexes, required)
    versions = _examples_of_versions(required.values(), bindings)
    _check_versioned_libraries(versions, needed)
    soname = file.text(elf.DT_SONAME)
    return Binary(
        "elf",
        (_arch(file),),
        is_program=_is_program(file, soname),
        soname=soname,
        needed=needed,
        run_path=_run_path(file),
        passes_run_path_on=elf.DT_RUNPATH not in file.tags,
        imports=frozenset(symbols.imports.values()),
        weak_imports=frozenset(symbols.weak_imports),
        bindings=bindings,
        exports=ElfExports(file, table, version_indexes, label),
        versions=versions,
        modules=tuple(symbols.modules),
        executable_stack=_has_executable_stack(file),
        build_id=elf_notes.build_id(file),
        isa_level=elf_notes.isa_level(file),
        libc=_libc(needed),
        sections=_stored_sections(file),
    )


def _is_loadable(file: Elf) -> bool:
    if file.header.type not in (elf.ET_EXEC, elf.ET_DYN):
        return False
    if file.header.machine in _GPU_MACHINES:
        return False
    # A file of debug symbols keeps the headers of its library, but not the code.
    return not any(section.name == ".text" and section.type == elf.SHT_NOBITS for section in file.sections)


def _check_segments(file: Elf) -> None:
    for segment in file.segments_of(elf.PT_LOAD):
        if segment.size and segment.offset + segment.size > file.window.size:
            raise Malformed("it is truncated")
        # The loader maps whole pages, so a larger alignment is only a preference.
        alignment = min(segment.align or 1, _SMALLEST_PAGE_SIZE)
        if (segment.address - segment.offset) % alignment:
            raise Malformed("a segment's address and offset are not aligned alike")


def _check_strings_that_edits_read(file: Elf) -> None:
    """Fail now on damage that only an edit would meet, while the error can still name the file."""
    for offset in file.values_of(*elf.RUN_PATH_TAGS):
        _ = file.strings[offset]


def _check_versioned_libraries(versions: Iterable[tuple[str, str]], needed: tuple[str, ...]) -> None:
    unlisted = {library for library, _ in versions} - set(needed)
    if unlisted:
        raise Malformed(f"its version table names {min(unlisted)}, which its needed list does not")


def _read_symbols(file: Elf, table: SymbolTable) -> _Symbols:
    offsets = table.names()
    if offsets and max(offsets) > file.strings.data.rfind(b"\0"):
        raise Malformed("its symbol table is damaged")
    sections = table.sections()
    indexes = [index for index in _indexes_of(SHN_UNDEF, sections) if offsets[index]]
    names = file.strings.at_all([offsets[index] for index in indexes])
    imports = dict(zip(indexes, names, strict=True))
    infos = table.infos()
    weak_imports = [name for index, name in imports.items() if infos[index] >> BINDING_SHIFT == STB_WEAK]
    return _Symbols(imports, weak_imports, _modules(file, offsets, sections))


def _indexes_of(value: int, column: Sequence[int]) -> Iterator[int]:
    index = -1
    with suppress(ValueError):
        while True:
            index = column.index(value, index + 1)
            yield index


def _modules(file: Elf, offsets: Sequence[int], sections: Sequence[int]) -> list[str]:
    # One search of the string table spares a comparison for each export.
    init_names = {match.start() for match in _INIT_PREFIX.finditer(file.strings.data)}
    first_hashed = elf_symbols.first_hashed(file)
    if not init_names:
        return []
    return [
        module_of(file.strings[offsets[index]])
        for index in range(first_hashed, len(offsets))
        if offsets[index] in init_names and sections[index] != SHN_UNDEF
    ]


def _required_versions(file: Elf) -> dict[int, Binding]:
    """By version index."""
    return {
        required.version_index: Binding(file.strings[required.library], file.strings[required.name])
        for required in elf_symbols.required_versions(file)
    }


def _bindings(
    imports: dict[int, str], version_indexes: Sequence[int], required: dict[int, Binding]
) -> dict[str, Binding]:
    bindings = {}
    for index, name in imports.items():
        if binding := required.get(version_indexes[index] & VERSION_INDEX_MASK):
            bindings[name] = binding
    return bindings


def _examples_of_versions(
    required: Iterable[Binding], bindings: dict[str, Binding]
) -> dict[tuple[str, str], str]:
    """For each library and version that the file requires, one import that has that version, or ""."""
    examples = {binding: name for name, binding in bindings.items()}
    return {(binding.library, binding.version or ""): examples.get(binding, "") for binding in required}


def _run_path(file: Elf) -> tuple[str, ...]:
    """The loader ignores DT_RPATH in a file that has DT_RUNPATH, even an empty one."""
    runpath = file.text(elf.DT_RUNPATH)
    if runpath is None:
        runpath = file.text(elf.DT_RPATH)
    if not runpath:
        return ()
    return tuple(runpath.split(":"))


def _is_program(file: Elf, soname: str | None) -> bool:
    if file.header.type == elf.ET_EXEC:
        return True
    if file.tags.get(elf.DT_FLAGS_1, 0) & elf.DF_1_PIE:
        return True
    # Old linkers do not set that flag. Some libraries, such as libc, have an interpreter too.
    return bool(file.segments_of(elf.PT_INTERP)) and not soname


def _has_executable_stack(file: Elf) -> bool:
    stack_segments = file.segments_of(elf.PT_GNU_STACK)
    if stack_segments:
        return any(segment.flags & elf.PF_X for segment in stack_segments)
    # On x86, glibc makes the stack executable for a file that does not say.
    return bool(file.dynamic) and _arch(file) in ("x86_64", "i686")


def _arch(file: Elf) -> str:
    machine = file.header.machine
    name = _MACHINES.get(machine, f"machine-{machine}")
    if name == "ppc64" and file.byte_order == "<":
        return "ppc64le"
    if name == "aarch64" and file.byte_order == ">":
        return "aarch64_be"
    # ABIs such as x32 share their machine number with a 64-bit processor.
    if not file.is_64_bit and name.endswith(("64", "s390x")):
        return f"{name}-32bit"
    return name


def _libc(needed: tuple[str, ...]) -> str | None:
    if any(name == "libc.so" or name.startswith(("libc.musl-", "ld-musl-")) for name in needed):
        return "musl"
    if "libc.so.6" in needed:
        return "glibc"
    return None


def _stored_sections(file: Elf) -> dict[str, tuple[int, int]]:
    """The offset and size of each section that has bytes in the file."""
    stored = [section for section in file.sections if section.type != elf.SHT_NOBITS]
    return {section.name: (section.offset, section.size) for section in stored}
