"""Compilers and independent readers for other systems' binaries."""

import hashlib
import os
import re
import shutil
import struct
import sys
from pathlib import Path

import pefile

from support import missing, need
from support.commands import run
from support.downloads import DOWNLOADS
from support.wheels import member
from wheelset.target.llvm import find_llvm

MINGW = "x86_64-w64-mingw32-gcc"
PYTHON = "{}.{}".format(*sys.version_info)
NUMBER = PYTHON.replace(".", "")
# Enough of a module to be recognised as one. It needs no header, and so no SDK.
MODULE = """
#ifdef _WIN32
#define API __declspec(dllexport)
#else
#define API
#endif
void *PyLong_FromLong(long);
int answer(void);
API void *PyInit__m(void) { return PyLong_FromLong(answer()); }
"""
ANSWER = "int answer(void) { return 42; }\n"


def llvm(name):
    return find_llvm(name, os.environ) or missing(f"{name} is not installed")


def llvm_folder(name):
    """The folder that holds the tool and its relatives under their plain names."""
    return Path(llvm(name)).resolve().parent


def stand_in_python(prefix, system):
    """The outline of another system's Python: its version, and on Windows its import libraries."""
    include = prefix / f"include/python{PYTHON}"
    if system == "windows":
        include = prefix / "include"
    include.mkdir(parents=True)
    (include / "patchlevel.h").write_text(f'#define PY_VERSION "{PYTHON}.0"\n')
    (include / "Python.h").touch()
    if system == "windows":
        (prefix / "libs").mkdir()
        exports = prefix / "exports.def"
        for name in (f"python{NUMBER}", "python3"):
            exports.write_text(f"LIBRARY {name}.dll\nEXPORTS\nPyLong_FromLong\n")
            run(llvm("llvm-dlltool"), "-m", "i386:x86-64", "-d", exports, "-l", prefix / f"libs/{name}.lib")
    return prefix


def pe(path, code, *flags):
    """A DLL, or with an .exe suffix a program."""
    need(MINGW)
    path.parent.mkdir(parents=True, exist_ok=True)
    command = [MINGW]
    if path.suffix != ".exe":
        command.append("-shared")
    run(*command, "-x", "c", "-", "-x", "none", "-o", path, *flags, input=code)
    return path


def msvc_dll(path, code, *flags):
    """A DLL as Microsoft's tools lay it out, without a C runtime. A path among the flags is a DLL to link to."""
    path.parent.mkdir(parents=True, exist_ok=True)
    compiled = path.with_suffix(".obj")
    run(llvm("clang"), "-target", "x86_64-windows-msvc", "-c", "-x", "c", "-", "-o", compiled, input=code)
    words = [flag.with_suffix(".lib") if isinstance(flag, Path) else flag for flag in flags]
    run(llvm("lld-link"), "/dll", "/noentry", compiled, *words, f"/out:{path}")
    return path


def dlls_of(data):
    return [entry.dll.decode() for entry in pefile.PE(data=data).DIRECTORY_ENTRY_IMPORT]


def macho(path, code, *flags, arch="arm64", minimum="11.0", name=None, padded=True):
    """A library, or with a .so suffix a bundle, or with none a program."""
    path.parent.mkdir(parents=True, exist_ok=True)
    compiled = path.with_name("scratch.o")
    target = f"{arch}-apple-macos{minimum}"
    run(llvm("clang"), "-target", target, "-c", "-x", "c", "-", "-o", compiled, input=code)

    link = [llvm("ld64.lld")]
    if path.suffix == ".dylib":
        link += ["-dylib", "-install_name", name or f"@rpath/{path.name}"]
    elif path.suffix == ".so":
        link.append("-bundle")
    link += ["-arch", arch, "-platform_version", "macos", minimum, minimum, "-undefined", "dynamic_lookup"]
    if padded:
        link.append("-headerpad_max_install_names")
    run(*link, compiled, *flags, "-o", path)
    compiled.unlink()
    return path


def load_commands(wheel, suffix, folder):
    """The names in a member's load commands, by kind, as LLVM sees them."""
    (folder / "otool-input").write_bytes(member(wheel, suffix))
    text = run(
        llvm("llvm-objdump"), "--macho", "--private-headers", "--arch=all", folder / "otool-input"
    ).stdout
    found = {"ID_DYLIB": [], "LOAD_DYLIB": [], "RPATH": []}
    for kind, name in re.findall(r"cmd LC_(\w+)\n.*\n +(?:name|path) (.*) \(offset", text):
        found.setdefault(kind, []).append(name)
    return found | {"minos": re.findall(r"(?:minos|LC_VERSION_MIN_MACOSX\n.*\n +version) (\S+)", text)}


def signature_holds(data):
    """Whether a thin file's code directory has the hash of every page, which is what the kernel checks."""
    directory = data.rindex(b"\xfa\xde\x0c\x02")
    hashes_offset, page_count, code_size, hash_size, page_shift = struct.unpack_from(
        ">16xI8xIIB2xB", data, directory
    )
    code = data[:code_size]
    page_size = 1 << page_shift
    pages = [code[start : start + page_size] for start in range(0, code_size, page_size)]
    expected = b"".join(hashlib.sha256(page).digest() for page in pages)
    hashes = directory + hashes_offset
    return code_size > 0 and data[hashes : hashes + page_count * hash_size] == expected


def conda(platform, *more, package=f"python={PYTHON}", name=None):
    """Another platform's Python, or some other package, from conda-forge. It is kept between runs."""
    prefix = DOWNLOADS / f"conda-{name or platform}"
    if not any(prefix.glob(f"conda-meta/{package.replace('=', '-')}*.json")):
        need("micromamba")
        shutil.rmtree(prefix, ignore_errors=True)
        options = ("-q", "-y", "-p", prefix, "--platform", platform, "-c", "conda-forge")
        run("micromamba", "create", *options, package, *more)
    return prefix
