"""Finding Visual Studio's compiler, and knowing those that take its command lines."""

from __future__ import annotations

import os
import re
from collections.abc import Mapping
from pathlib import Path

from wheelset.host import process, report, terminal
from wheelset.host.errors import WheelsetError
from wheelset.target import Platform, Target

_ARCHS = {"x86_64": "amd64", "aarch64": "arm64", "i686": "x86"}
# As the toolset's folders and VSCMD_ARG_TGT_ARCH spell them.
FOLDER_ARCHS = {"x86_64": "x64", "aarch64": "arm64", "i686": "x86"}
_SEARCH_PATHS = ("PATH", "INCLUDE", "EXTERNAL_INCLUDE", "LIB", "LIBPATH")
_PROMPT_FOLDERS = ("VSINSTALLDIR", "WINDOWSSDKDIR", "UNIVERSALCRTSDKDIR", "NETFXSDKDIR")
_REPAIR = "repair Visual Studio's C++ tools"


def takes_msvc_flags(compiler: list[str]) -> bool:
    name = Path(compiler[0]).stem.lower()
    return "--driver-mode=cl" in compiler or re.fullmatch(r"cl|(clang|icx)-cl(-\d+)?", name) is not None


def is_clang(compiler: list[str]) -> bool:
    return Path(compiler[0]).name.lower().startswith("clang")


def clang_target(compiler: list[str], platform: Platform) -> str | None:
    """What clang-cl must be told. Each cl has one architecture, but clang-cl takes its own in any prompt."""
    if not is_clang(compiler) or any(word.startswith(("--target", "-target")) for word in compiler):
        return None
    return f"{platform.arch}-pc-windows-msvc"


def developer_environment(target: Target) -> dict[str, str]:
    """The variables of a developer prompt for the target. Empty if there is no Visual Studio."""
    env = dict(target.env)
    wanted = FOLDER_ARCHS[target.platform.arch]
    compiler = process.which("cl", env)
    if not compiler or "INCLUDE" not in env:
        return _run_vcvars(target, env)
    present = _arch_of(Path(compiler), env)
    if present in (wanted, None):
        return env
    variables = _run_vcvars(target, _outside_prompt(env))
    if not variables:
        report.warn(
            f"this developer prompt compiles for {present}, and no Visual Studio has the tools for {wanted}",
            f"install those, or open a prompt for {wanted}",
        )
    return variables


def _arch_of(compiler: Path, env: Mapping[str, str]) -> str | None:
    """cl lies in a folder such as Hostx64/arm64. The variable is less sure, since cibuildwheel sets it too."""
    if compiler.parent.parent.name.lower().startswith("host"):
        return compiler.parent.name.lower()
    return env.get("VSCMD_ARG_TGT_ARCH", "").lower() or None


def _outside_prompt(env: Mapping[str, str]) -> dict[str, str]:
    """vcvarsall.bat only adds to the search paths, which would keep the other architecture's libraries."""
    folders = [env[name] for name in _PROMPT_FOLDERS if env.get(name)]
    outside = {name: value for name, value in env.items() if not name.lstrip("_").startswith("VSCMD_")}
    for name in outside.keys() & _SEARCH_PATHS:
        entries = outside[name].split(os.pathsep)
        kept = [entry for entry in entries if not any(map(Path(entry).is_relative_to, folders))]
        outside[name] = os.pathsep.join(kept)
    return outside


def _run_vcvars(target: Target, env: dict[str, str]) -> dict[str, str]:
    installation = _find_visual_studio(target)
    if not installation:
        return {}
    folder = Path(installation, "VC", "Auxiliary", "Build")
    # Run from its own folder, the script needs no quoting, which cmd and Python spell differently.
    call = f".\\vcvarsall.bat {_vcvars_archs(target)}"
    terminal.use_utf8_console()
    script = f"chcp 65001 >nul && call {call} >nul && set"
    output = process.capture(["cmd", "/d", "/c", script], env=env, cwd=folder, hint=_REPAIR)
    variables = {}
    for line in output.splitlines():
        name, _, value = line.partition("=")
        if name and value:
            variables[name.upper()] = value
    # The script can fail with a status of 0.
    if variables.get("INCLUDE", "") == env.get("INCLUDE", "") and not process.which("cl", variables):
        raise WheelsetError(
            f"`{call}` in {folder} has set up no compiler", f"run it to see why, or {_REPAIR}"
        )
    return variables


def _find_visual_studio(target: Target) -> str:
    """The folder of the newest installation that can compile for the target; empty if there is none."""
    env = target.env
    vswhere = process.which("vswhere", env)
    if not vswhere:
        program_files = env.get("PROGRAMFILES(X86)") or env.get("PROGRAMFILES", "")
        vswhere = os.path.join(program_files, "Microsoft Visual Studio", "Installer", "vswhere.exe")
    tools = "ARM64" if target.platform.arch == "aarch64" else "x86.x64"
    query = [vswhere, "-latest", "-prerelease", "-utf8", "-products", "*"]
    query += ["-requires", f"Microsoft.VisualStudio.Component.VC.Tools.{tools}"]
    query += ["-property", "installationPath"]
    output = process.try_capture(query, env=env) or ""
    return output.strip()


def _vcvars_archs(target: Target) -> str:
    """vcvarsall.bat's argument, such as `amd64`, or `amd64_arm64` for a cross build."""
    host_arch = _ARCHS[target.host.arch]
    target_arch = _ARCHS[target.platform.arch]
    if host_arch == target_arch:
        return host_arch
    return f"{host_arch}_{target_arch}"
