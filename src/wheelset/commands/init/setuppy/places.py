"""Spelling the paths of a watched build so that they hold on any machine."""

from __future__ import annotations

import os
import re
import sysconfig
from collections.abc import Mapping
from functools import cache, partial
from pathlib import Path

from wheelset.commands.init.setuppy.observed import Observed
from wheelset.target.installed import Installed

SETUP_PY_TEMP = "{build}/setup-py/temp"
SETUP_PY_LIB = "{build}/setup-py/lib"
"""Where a command that runs setup.py is told to put setuptools' two folders."""

# It has two names or more, unlike a switch of MSVC.
_ABSOLUTE = re.compile(r"(?:(?<![\w}.$@/:])|(?<=^-[ILB]))(?:[A-Za-z]:)?(?:[/\\][\w.+@-]+){2,}")
_END_OF_NAME = r"(?![\w.+-])"
_MULTIARCH = sysconfig.get_config_var("MULTIARCH") or ""
_COMPILERS_OWN = re.compile(rf"(/usr(/local)?)?/(include|lib|lib64)(/{re.escape(_MULTIARCH)})?")


def script_text(project: Path, observed: Observed) -> str:
    """The text of all that steered the build."""
    files = [project / name for name in ("setup.cfg", "pyproject.toml", *observed["scripts_run"])]
    return "\n".join(file.read_text("utf-8", errors="replace") for file in files if file.is_file())


class Places:
    def __init__(self, project: Path, observed: Observed, folders: Mapping[str, str] = {}) -> None:
        """`folders` has more absolute paths, each with its new spelling."""
        self.root = observed["root"]
        self._observed = observed
        self.script = script_text(project, observed)
        python = observed["python_dirs"]
        self._folders = {
            python["executable"]: "{python}",
            python["include"]: "{python.include-dir}",
            self.absolute(observed["build_lib"]): SETUP_PY_LIB,
            self.absolute(observed["build_temp"]): SETUP_PY_TEMP,
            **folders,
        }
        self.distributions: set[str] = set()
        """Those whose folders have been named."""

    def absolute(self, path: str) -> str:
        return os.path.normpath(os.path.join(self.root, path))

    def relative(self, path: str) -> str:
        return Path(os.path.relpath(self.absolute(path), self.root)).as_posix()

    def is_in_copy(self, path: str) -> bool:
        """The copy may be of a whole repository."""
        copy = next(folder for folder in Path(self.root).parents if folder.name == "copy")
        return Path(path).is_relative_to(copy)

    def path(self, path: str) -> str:
        """A path of the project is made relative to it."""
        path = self.absolute(path)
        spelled = self.text(path)
        if spelled.startswith("{project.dir}") or (spelled == path and self.is_in_copy(path)):
            return self.relative(path)
        return spelled.replace(os.sep, "/")

    def flag(self, word: str) -> str:
        """Compilers run in the project's folder."""
        return self.text(word).replace("{project.dir}/", "").replace("{project.dir}", ".")

    def text(self, text: str) -> str:
        """With a placeholder for each path in it that has one."""
        for folder in sorted(self._folders, key=len, reverse=True):
            text = _replace_folder(text, folder, self._folders[folder])
        text = _replace_folder(text, self._observed["build_temp"], SETUP_PY_TEMP)
        text = _replace_folder(text, self.root, "{project.dir}")
        above = "{project.dir}"
        for parent in map(str, Path(self.root).parents):
            above += "/.."
            if self.is_in_copy(parent):
                text = _replace_folder(text, parent, above)
        for site in self._observed["site_dirs"]:
            text = re.sub(re.escape(site) + r"[/\\](\w+)", partial(self._in_site, site), text)
        return text

    def _in_site(self, site: str, match: re.Match[str]) -> str:
        name = _distribution_of(site, match[1])
        if name is None:
            return match[0]
        self.distributions.add(name)
        return f"{{site.{name}}}/{match[1]}"

    def of_this_machine(self, text: str) -> list[str]:
        """The absolute paths in a text that the project did not spell out itself."""
        return [path for path in _ABSOLUTE.findall(text) if not self._is_literal(path)]

    def _is_literal(self, path: str) -> bool:
        folders = [Path(path), *Path(path).parents]
        for folder in map(Path.as_posix, folders):
            is_telling = folder == path or folder.count("/") > 1
            if is_telling and re.search(re.escape(folder) + r"""/?["'\s;:,]""", self.script):
                return True
        return False

    def is_found_anyway(self, folder: str) -> bool:
        """Whether every build searches it: it is Python's or the compiler's own."""
        python = self._observed["python_dirs"]
        prefixes = (python["prefix"], python["base_prefix"])
        if folder in python.values() or any(_is_directly_in(folder, prefix) for prefix in prefixes):
            return True
        return bool(_COMPILERS_OWN.fullmatch(folder)) and not self._is_literal(folder)


def _is_directly_in(folder: str, prefix: str) -> bool:
    return os.path.dirname(folder) == prefix and os.path.basename(folder) in (
        "include",
        "lib",
        "libs",
        "lib64",
    )


def _replace_folder(text: str, folder: str, spelling: str) -> str:
    return re.sub(re.escape(folder) + _END_OF_NAME, lambda _: spelling, text)


@cache
def _distribution_of(site: str, top_folder: str) -> str | None:
    installed = Installed([site], {})
    if installed.get(top_folder):
        return top_folder.lower().replace("_", "-")
    for distribution in installed:
        if f"\n{top_folder}/" in "\n" + distribution.text("RECORD"):
            return distribution.name
    return None
