"""What pefile, LLVM and pyelftools say about a binary's symbols, to judge our readers by."""

import re

import pefile
from elftools.elf.elffile import ELFFile

from support.commands import run
from support.platforms import llvm

_PE_DIRECTORIES = [
    pefile.DIRECTORY_ENTRY[f"IMAGE_DIRECTORY_ENTRY_{name}"] for name in ("IMPORT", "DELAY_IMPORT", "EXPORT")
]
# pefile cuts names at this length.
_PE_NAME_SIZE = 512


def assert_pefile_agrees(binary, data):
    judged = pefile.PE(data=data, fast_load=True, max_symbol_exports=1 << 17)
    judged.parse_data_directories(_PE_DIRECTORIES)
    direct = _pe_imports(getattr(judged, "DIRECTORY_ENTRY_IMPORT", []))
    delayed = _pe_imports(getattr(judged, "DIRECTORY_ENTRY_DELAY_IMPORT", []))
    assert binary.bindings.keys() == binary.imports
    assert _cut(binary.imports) == {name for name, _ in direct | delayed}
    assert _cut(binary.weak_imports) == {name for name, _ in delayed} - {name for name, _ in direct}
    assert {(name[:_PE_NAME_SIZE], dll) for name, (dll, _) in binary.bindings.items()} <= direct | delayed

    exports = []
    if hasattr(judged, "DIRECTORY_ENTRY_EXPORT"):
        exports = judged.DIRECTORY_ENTRY_EXPORT.symbols
    assert _cut(binary.exports.names) == _cut(export.name.decode() for export in exports if export.name)
    assert all(binary.exports.defines(f"any.dll#{export.ordinal}", None) for export in exports)


def _cut(names):
    return {name[:_PE_NAME_SIZE] for name in names}


def _pe_imports(entries):
    imports = set()
    for entry in entries:
        dll = entry.dll.decode()
        for symbol in entry.imports:
            if symbol.import_by_ordinal:
                imports.add((f"{dll}#{symbol.ordinal}", dll))
            else:
                imports.add((symbol.name.decode(), dll))
    return imports


def assert_llvm_agrees(binary, path):
    """For a thin Mach-O file."""
    listing = run(llvm("llvm-nm"), "-m", "-u", path).stdout
    undefined = re.findall(r"\(undefined[^)]*\) (weak )?.*?external _?(\S+)(?: \(from (\S+)\))?", listing)
    assert binary.imports == {name for _, name, _ in undefined}
    libraries = {name: library for _, name, library in undefined}
    for name, binding in binary.bindings.items():
        # LLVM shortens a library's name.
        assert libraries[name] and libraries[name] in binding.library, name
    # The symbol table's flags do not tell a weak reference from a reference to a weak definition here.
    assert binary.weak_imports <= {name for weak, name, _ in undefined if weak}
    unbound = {name for weak, name, library in undefined if library and not weak} - binary.bindings.keys()
    coalesced = run(llvm("llvm-objdump"), "--macho", "--weak-bind", path).stdout
    unbound -= set(re.findall(r" _(\S+)$", coalesced, re.M))
    # What is left was used only by code that the linker removed, so dyld never looks for it.
    looked_up = run(llvm("llvm-objdump"), "--macho", "--bind", "--lazy-bind", path).stdout
    assert not unbound & set(re.findall(r" _(\S+)$", looked_up, re.M))
    if " _" not in looked_up:
        # LLVM 15 cannot list chained fixups. There, only what C++ defines weakly may lack a library.
        assert all(name.startswith("_Z") for name in unbound)

    defined = run(llvm("llvm-nm"), "--extern-only", "--defined-only", "--just-symbol-name", path).stdout
    assert binary.exports.names == {name.removeprefix("_") for name in defined.split()}


def assert_pyelftools_agrees(binary, path):
    with open(path, "rb") as file:
        judged = ELFFile(file)
        symbols = list(judged.get_section_by_name(".dynsym").iter_symbols())
        undefined = {
            index: symbol for index, symbol in enumerate(symbols) if symbol["st_shndx"] == "SHN_UNDEF"
        }
        del undefined[0]
        bindings = _elf_bindings(judged, undefined)
    weak = {symbol.name for symbol in undefined.values() if symbol["st_info"]["bind"] == "STB_WEAK"}
    assert binary.imports == {symbol.name for symbol in undefined.values()}
    assert binary.weak_imports == weak
    assert binary.bindings == bindings
    assert binary.exports.names == {
        symbol.name
        for symbol in symbols
        if symbol["st_shndx"] != "SHN_UNDEF" and symbol["st_info"]["bind"] != "STB_LOCAL"
    }


def _elf_bindings(judged, undefined):
    required = judged.get_section_by_name(".gnu.version_r")
    if required is None:
        return {}
    indexes = judged.get_section_by_name(".gnu.version")
    bindings = {}
    for position, symbol in undefined.items():
        if found := required.get_version(indexes.get_symbol(position)["ndx"]):
            library, version = found
            bindings[symbol.name] = (library.name, version.name)
    return bindings
