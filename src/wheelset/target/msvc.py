"""Finding Visual Studio's compiler."""

from __future__ import annotations

import os
from pathlib import Path

from wheelset.host import process
from wheelset.target import Target

_ARCHS = {"x86_64": "amd64", "aarch64": "arm64", "i686": "x86"}


def developer_environment(target: Target) -> dict[str, str]:
    """The variables of a developer prompt for the target. Empty if there is no Visual Studio."""
    env = target.env
    if process.which("cl", env) and "INCLUDE" in env:
        return dict(env)
    installation = _find_visual_studio(target)
    if not installation:
        return {}
    # Run from its own folder, the script needs no quoting, which cmd and Python spell differently.
    script = f"chcp 65001 >nul && call .\\vcvarsall.bat {_vcvars_archs(target)} >nul && set"
    output = process.capture(
        ["cmd", "/d", "/c", script],
        env=env,
        cwd=Path(installation, "VC", "Auxiliary", "Build"),
        hint="repair Visual Studio's C++ tools",
    )
    variables = {}
    for line in output.splitlines():
        name, _, value = line.partition("=")
        if name and value:
            variables[name.upper()] = value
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
