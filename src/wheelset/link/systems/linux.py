"""ELF under glibc and musl."""

from __future__ import annotations

import glob
import os
import posixpath
import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from urllib.parse import quote

from wheelset.binary import Binary, elf_edit
from wheelset.binary.policy import Policy, policies
from wheelset.host import process
from wheelset.host.errors import WheelsetError
from wheelset.link.systems.base import Chain, Change, System, TagFinding, Use
from wheelset.target import Target, tools
from wheelset.wheel.content import Content, OnDisk


class Linux(System):
    format = "elf"
    origin = "$ORIGIN"
    search_variable = "LD_LIBRARY_PATH"

    def is_relative(self, entry: str) -> bool:
        return super().is_relative(entry.replace("${ORIGIN}", "$ORIGIN"))

    def candidates(self, need: str, chain: Chain, between: Sequence[str] = ()) -> list[str]:
        binary, folder = chain[0]
        if "/" in need:
            return list(filter(None, [self.expand(need, folder)]))

        def folders(links: Chain) -> list[str]:
            return [
                found
                for binary, folder in links
                for entry in binary.run_path
                if (found := self.expand(entry, folder))
            ]

        if self.platform.libc == "musl":
            order = [*between, *folders(chain)]
        elif binary.passes_run_path_on:
            order = [*folders([link for link in chain if link[0].passes_run_path_on]), *between]
        else:
            order = [*between, *folders(chain[:1])]
        return [posixpath.join(place, need) for place in order]

    def default_dirs(self, target: Target) -> list[str]:
        arch = self.platform.arch
        if self.platform.libc == "musl":
            with suppress(OSError):
                return re.split(r"[:\n]+", Path(f"/etc/ld-musl-{arch}.path").read_text().strip())
            return ["/lib", "/usr/local/lib", "/usr/lib"]
        triple = f"{arch}-linux-gnu"
        built_in = ["/lib64", "/usr/lib64", f"/lib/{triple}", f"/usr/lib/{triple}", "/lib", "/usr/lib"]
        return [
            *[f"/usr/{triple}/lib"] * bool(target.cross),
            *read_ld_so_conf(Path("/etc/ld.so.conf")),
            *built_in,
        ]

    def can_serve(self, library: Binary, user: Binary) -> bool:
        return super().can_serve(library, user) and library.libc in (None, self.platform.libc)

    def provides(self, need: str, tag: str | None) -> bool:
        return (Policy.parse(tag or "") or self._policies()[-1]).allows_library(need)

    def is_interpreter(self, need: str) -> bool:
        return re.match(r"libpython3(\.\d+[a-z]*)?\.so", need) is not None

    def rewrite(
        self, content: Content, binary: Binary, change: Change, copy: Path, target: Target
    ) -> Content:
        run_path = None if change.run_path is None else ":".join(change.run_path)
        if (
            not change.renamed
            and not change.soname
            and (edited := elf_edit.overlay(content, run_path, change.dropped, change.clear_stack))
        ):
            return edited
        patchelf = tools.need_tool(
            "patchelf", tools.PATCHELF, target.python, target.env, f"editing {copy.name}"
        ).path
        # patchelf leaves an old run path in the file as an unused string, so it is blanked first.
        blanked = elf_edit.overlay(
            content, None if run_path is None else "", change.dropped, change.clear_stack
        )
        (blanked or content).save(copy)
        # Several kinds of edit in one call have corrupted files in more than one release.
        calls = [["--set-soname", change.soname]] if change.soname else []
        calls += [[word for pair in change.renamed.items() for word in ("--replace-needed", *pair)]] * bool(
            change.renamed
        )
        calls += [["--force-rpath", "--set-rpath", run_path]] if run_path else []
        for call in calls:
            process.capture([patchelf, *call, copy], env=target.env)
        # A library that has no soname is needed by its path on this machine.
        paths = [need for need in change.renamed if "/" in need]
        return elf_edit.blank(OnDisk(copy), paths) if paths else OnDisk(copy)

    def strip(self, source: Path, copy: Path, symbols: Path | None, target: Target) -> None:
        prefix = f"{target.cross.prefix}-" if target.cross and target.cross.prefix else ""
        names = (
            target.env.get("OBJCOPY"),
            f"{prefix}objcopy" if self.platform.arch == target.host.arch or prefix else None,
            "llvm-objcopy",
        )
        objcopy = next((name for name in names if name and process.which(name, target.env)), None)
        if objcopy is None:
            raise WheelsetError(
                f"stripping needs {prefix}objcopy or llvm-objcopy", "install binutils or llvm, or set OBJCOPY"
            )
        if symbols:
            process.capture([objcopy, "--only-keep-debug", source, symbols], env=target.env)
        process.capture([objcopy, "--strip-unneeded", source, copy], env=target.env)

    def _policies(self) -> list[Policy]:
        return policies(self.platform.libc or "glibc", self.platform.arch)

    def best_tag(self, uses: Sequence[Use]) -> TagFinding:
        reason = None
        for policy in self._policies():
            if (objection := next(_objections(policy, uses), None)) is None:
                return TagFinding(str(policy), reason)
            reason = objection
        return TagFinding(self.platform.tag, reason)

    def objection(self, tag: str, uses: Sequence[Use]) -> str | None:
        policy = Policy.parse(tag)
        return next(_objections(policy, uses), None) if policy else None

    def spellings(self, tags: Sequence[str]) -> list[str]:
        parsed = {tag: Policy.parse(tag) for tag in tags}
        return [
            spelling for tag, policy in parsed.items() for spelling in (policy.spellings if policy else [tag])
        ]

    def package_names(
        self, files: Sequence[Path], env: Mapping[str, str]
    ) -> dict[Path, tuple[str, str, str]]:
        found = {}
        for file in files:
            # With a merged /usr, dpkg may know the file under either name.
            owners = (
                process.try_capture(["dpkg-query", "-S", path], env=env)
                for path in (str(file), str(file).removeprefix("/usr"))
            )
            if owner := next(filter(None, owners), None):
                kind, answer = (
                    "deb",
                    process.try_capture(
                        ["dpkg-query", "-W", "-f", "${Package} ${Version}", owner.partition(": ")[0]], env=env
                    ),
                )
            else:
                kind, answer = (
                    "rpm",
                    process.try_capture(
                        ["rpm", "-qf", "--qf", "%{NAME} %{VERSION}-%{RELEASE}", file], env=env
                    ),
                )
            if answer and len(words := answer.split()) == 2:
                found[file] = (
                    words[0],
                    words[1],
                    f"pkg:{kind}/{_distribution_id()}/{quote(words[0])}@{quote(words[1])}",
                )
        return found


def _distribution_id() -> str:
    import platform

    with suppress(OSError):
        return platform.freedesktop_os_release()["ID"]
    return "linux"


def _objections(policy: Policy, uses: Sequence[Use]) -> Iterator[str]:
    for path, binary, needs in uses:
        if binary.libc not in (None, policy.libc):
            yield f"{path} is built for {binary.libc}"
        for need in needs:
            if not policy.allows_library(need):
                yield f"{path} needs {need}"
            for symbol in policy.missing_symbols(need, binary.imports):
                yield f"{path} needs {symbol} from {need}"
        newest_first = sorted(
            binary.versions.items(),
            key=lambda item: [int(n) for n in re.findall(r"\d{1,9}", item[0][1])],
            reverse=True,
        )
        for (library, version), symbol in newest_first:
            if library in needs and not policy.allows_version(version):
                yield f"{path} needs {symbol}{'@' * bool(symbol)}{version} from {library}"


def read_ld_so_conf(path: Path, depth: int = 0) -> list[str]:
    try:
        lines = [line.partition("#")[0].strip() for line in path.read_text(errors="replace").splitlines()]
    except OSError:
        return []
    folders = []
    for line in lines:
        if re.match(r"include\s", line) and depth < 8:
            files = (
                file
                for pattern in line.split()[1:]
                for file in sorted(glob.glob(os.path.join(path.parent, pattern)))
            )
            folders += [folder for file in files for folder in read_ld_so_conf(Path(file), depth + 1)]
        elif line.startswith("/"):
            folders.append(line.partition("=")[0].rstrip("/") or "/")
    return folders
