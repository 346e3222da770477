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
    folder = env.get("PROGRAMFILES(X86)") or env.get("PROGRAMFILES", "")
    vswhere = process.which("vswhere", env) or os.path.join(
        folder, "Microsoft Visual Studio", "Installer", "vswhere.exe"
    )
    component = "Microsoft.VisualStudio.Component.VC.Tools." + (
        "ARM64" if target.platform.arch == "aarch64" else "x86.x64"
    )
    query = [
        vswhere,
        "-latest",
        "-prerelease",
        "-utf8",
        "-products",
        "*",
        "-requires",
        component,
        "-property",
        "installationPath",
    ]
    home = (process.try_capture(query, env=env) or "").strip()
    if not home:
        return {}
    archs = "_".join(dict.fromkeys(_ARCHS[platform.arch] for platform in (target.host, target.platform)))
    # Run from its own folder, the script needs no quoting, which cmd and Python spell differently.
    script = ["cmd", "/d", "/c", f"chcp 65001 >nul && call .\\vcvarsall.bat {archs} >nul && set"]
    output = process.capture(
        script, env=env, cwd=Path(home, "VC", "Auxiliary", "Build"), hint="repair Visual Studio's C++ tools"
    )
    return {
        name.upper(): value
        for name, _, value in (line.partition("=") for line in output.splitlines())
        if name and value
    }
