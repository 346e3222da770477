"""What an extension's `pkg-config` packages add to its recipe."""

from __future__ import annotations

from pathlib import Path

from wheelset.host import process
from wheelset.host.errors import WheelsetError
from wheelset.produce.build import Build
from wheelset.produce.extensions.recipe import Recipe
from wheelset.produce.inputs.command_lines import library_folder


def apply_pkg_config(build: Build, recipe: Recipe) -> None:
    for word in _ask(build, recipe, "--cflags"):
        if word.startswith("-I"):
            recipe.system_include_dirs.append(Path(word.removeprefix("-I")))
        else:
            recipe.declared_flags.append(word)
    for word in _ask(build, recipe, "--libs"):
        if folder := library_folder(word):
            recipe.library_dirs.append(Path(folder))
        elif word.startswith("-l"):
            recipe.libraries.append(word.removeprefix("-l"))
        else:
            recipe.link_flags.append(word)


def _ask(build: Build, recipe: Recipe, question: str) -> list[str]:
    extension = recipe.extension
    env = build.toolchain.env
    program = process.which(env.get("PKG_CONFIG") or "pkg-config", env)
    if not program:
        raise WheelsetError(
            f"{extension.name} needs pkg-config, which is not installed", "install it, or set PKG_CONFIG"
        )
    answer = process.capture(
        [program, question, *extension.pkg_config],
        env=env,
        hint=f"install {', '.join(extension.pkg_config)} with its headers, or set PKG_CONFIG_PATH",
    )
    return process.split(answer, "pkg-config's answer")
