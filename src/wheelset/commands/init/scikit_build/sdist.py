"""The translation of the sdist's rules, which scikit-build-core also applies to the packages in a wheel."""

from __future__ import annotations

import posixpath
import re
from pathlib import Path

from wheelset.binary import looks_binary
from wheelset.commands.init.draft import Draft, short_list, unique
from wheelset.commands.init.existing import Existing
from wheelset.commands.init.scikit_build.cmake_files import cmake_text
from wheelset.commands.init.scikit_build.overrides import Value, Values
from wheelset.commands.init.scikit_build.packages import package_folders
from wheelset.commands.init.tree import is_derived
from wheelset.host import patterns
from wheelset.produce.sources import Ignored
from wheelset.wheel.content import OnDisk

_JUNK = (".git", "__pycache__")


class _OldRules:
    def __init__(self, root: Path, values: Values) -> None:
        # One sdist serves every platform, so it takes what any of them includes, and drops what all exclude.
        self.include = unique(line for item in values.get("sdist.include", ()) for line in item.value)
        self.exclude = unique(line for item in _certain(values, "sdist.exclude") for line in item.value)
        modes = [item.value for item in _certain(values, "sdist.inclusion-mode")]
        self.mode = modes[-1] if modes else "default"
        self._root = root
        self._ignored = Ignored(root, None)
        self.is_included = patterns.gitignore(self.include)
        self._is_excluded = patterns.gitignore(self.exclude)

    def drops(self, path: str) -> bool:
        """Whether the rules leave a file out, whatever git says of it."""
        if self.mode == "explicit":
            return bool(self._is_excluded(path)) or not self.is_included(path)
        return bool(self._is_excluded(path)) and not self.is_included(path)

    def is_ignored(self, path: str) -> bool:
        return self._ignored.covers(str(self._root / path))


def _certain(values: Values, key: str) -> list[Value]:
    return [item for item in values.get(key, ()) if item.condition.is_always]


def translate_sdist_rules(existing: Existing, values: Values, draft: Draft) -> None:
    rules = _OldRules(existing.root, values)
    if not rules.include and not rules.exclude and rules.mode not in ("manual", "explicit"):
        return
    files = _files_below(existing.root, existing.root)
    _add_includes(rules, files, draft)
    draft.extend("sdist.exclude", _exclusions(rules, files))
    for path, folder in package_folders(existing):
        prefix = posixpath.normpath(folder) + "/"
        in_wheel = {file: f"{path}/{file.removeprefix(prefix)}" for file in files if file.startswith(prefix)}
        _keep_ignored_in_wheel(rules, in_wheel, draft)
        _keep_out_of_wheel(existing, rules, in_wheel, draft)


def translate_includes(existing: Existing, values: Values, draft: Draft) -> None:
    """For the setuptools plug-in, whose rules only add to the sdist that setuptools makes."""
    rules = _OldRules(existing.root, values)
    if rules.include:
        _add_includes(rules, _files_below(existing.root, existing.root), draft)


def _files_below(folder: Path, root: Path) -> list[str]:
    files = []
    for item in sorted(folder.iterdir()):
        if item.name in _JUNK:
            continue
        if item.is_symlink() or not item.is_dir():
            files.append(item.relative_to(root).as_posix())
        elif not is_derived(item):
            files += _files_below(item, root)
    return files


def _matched(line: str, files: list[str]) -> list[str]:
    return list(filter(patterns.gitignore([line]), files))


def _add_includes(rules: _OldRules, files: list[str], draft: Draft) -> None:
    absent = []
    for line in rules.include:
        if line.startswith(("!", "#")):
            continue
        matched = _matched(line, files)
        if not matched:
            absent.append(line)
        else:
            draft.append("sdist.include", _as_glob(line, matched))
    if absent:
        draft.by_hand.append(
            f"tool.scikit-build.sdist.include has lines that match nothing now: {short_list(absent)}. "
            "If git ignores those files, add the lines to sdist.include once the files exist."
        )


def _as_glob(line: str, matched: list[str]) -> str:
    pattern = line.strip().rstrip("/")
    if "/" in pattern:
        return pattern.lstrip("/")
    # A line without a slash matches at any depth, but a bare name is seldom meant to.
    is_at_top = all(file.partition("/")[0] == pattern for file in matched)
    return pattern if is_at_top else f"**/{pattern}"


def _exclusions(rules: _OldRules, files: list[str]) -> list[str]:
    """For scikit-build-core `include` wins over `exclude`, and for wheelset it loses."""
    if rules.mode == "explicit":
        lines = ["*", *_exceptions(["*"], rules.include, files), *rules.exclude]
    else:
        lines = [*rules.exclude, *_exceptions(rules.exclude, rules.include, files)]
    # Where two lists with `!` in them do not join into one, the files are named.
    excludes = patterns.gitignore(lines)
    for file in files:
        if rules.drops(file) != bool(excludes(file)):
            sign = "" if rules.drops(file) else "!"
            lines.append(f"{sign}/{literal_line(file)}")
    return lines


def _exceptions(exclude: list[str], include: list[str], files: list[str]) -> list[str]:
    if not exclude:
        return []
    is_excluded = patterns.gitignore(exclude)
    lines = []
    for line in include:
        if line.startswith("!"):
            continue
        matched = _matched(line, files)
        if matched and not any(map(is_excluded, matched)):
            continue
        lines.append(f"!{line}")
        # To take a folder back does not take back the files that a line has matched by name.
        if any(map(patterns.gitignore([*exclude, *lines]), matched)):
            folder = line.rstrip("/")
            lines.append(f"!{folder}/**" if "/" in folder else f"!**/{folder}/**")
    return lines


def literal_line(path: str) -> str:
    """As a line in gitignore syntax that matches nothing else."""
    return re.sub(r"[\\*?\[\]]", r"\\\g<0>", path)


def _keep_ignored_in_wheel(rules: _OldRules, in_wheel: dict[str, str], draft: Draft) -> None:
    """scikit-build-core packs a file that git ignores if `include` names it, and any such file in manual mode."""
    unasked = []
    generated = [draft.tool.get("build-info"), *(table["path"] for table in draft.tool.get("generate", ()))]
    is_excluded = patterns.gitignore(draft.tool.get("exclude", ()))
    for file, path in in_wheel.items():
        if rules.drops(file) or path in generated or is_excluded(path) or not rules.is_ignored(file):
            continue
        if rules.is_included(file):
            draft.append("files", {"from": file, "to": posixpath.dirname(path)})
        elif rules.mode == "manual":
            unasked.append(file)
    if unasked:
        draft.by_hand.append(
            f"The old wheel held {short_list(unasked)}, which git ignores. "
            "Write a [[tool.wheelset.files]] rule for those that are wanted."
        )


def _keep_out_of_wheel(existing: Existing, rules: _OldRules, in_wheel: dict[str, str], draft: Draft) -> None:
    """By name, since a pattern in `exclude` would also drop what CMake installs, which the old rules did not."""
    is_excluded = patterns.gitignore(draft.tool.get("exclude", ()))
    dropped = []
    for file, path in in_wheel.items():
        if not rules.drops(file) or is_excluded(path) or rules.is_ignored(file):
            continue
        if not (existing.root / file).is_file() or not looks_binary(file, OnDisk(existing.root / file)):
            dropped.append(path)
        else:
            # CMake may install its own file in that place.
            draft.by_hand.append(
                f"sdist.exclude kept {file} out of the wheel. Delete it, or have git ignore it."
            )
    if not dropped:
        return
    kept = [path for file, path in in_wheel.items() if not rules.drops(file)]
    shared = {str(folder.as_posix()) for path in kept for folder in Path(path).parents}
    words = set(re.findall(r"[\w.-]+", cmake_text(existing.root)))
    draft.extend("exclude", unique(_widest_line(path, shared, words) for path in dropped))


def _widest_line(path: str, shared: set[str], cmake_words: set[str]) -> str:
    """The line for the highest folder that holds no wanted file, and that CMake cannot be installing into."""
    _, *folders = reversed(Path(path).parents)
    for folder in folders[1:]:
        if folder.as_posix() not in shared and folder.name not in cmake_words:
            return f"/{literal_line(folder.as_posix())}/"
    return f"/{literal_line(path)}"
