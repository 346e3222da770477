"""The `objects` folder: a store of ccache or sccache that travels between builds.

Both name an entry by a hash of all that went into it, and verify what they read. So folders can be copied over
one another, and what is foreign or damaged in one is a miss.
"""

from __future__ import annotations

import json
import os
import re
import shutil
import socket
from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

from wheelset.host import process, report, storage
from wheelset.host.errors import WheelsetError
from wheelset.host.launchers import launcher_name

_OLDEST_CCACHE = (4, 4)
_INSTALL = "install ccache (Debian: `apt install ccache`), or run `pip install sccache`"


class Counts(NamedTuple):
    taken: int
    compiled: int
    refused: int
    """The compiles that the cache cannot store."""


class ObjectStore(ABC):
    name: str

    def __init__(self, program: str, folder: Path, scratch: Path) -> None:
        self.program = program
        self.folder = folder
        self._store = folder / self.name
        self._scratch = scratch

    @abstractmethod
    def environment(self, env: Mapping[str, str], compilers: str) -> dict[str, str]:
        """`env`, changed so that the cache uses the folder. `compilers` stands for what it cannot see of them."""

    @abstractmethod
    def _counts(self, env: Mapping[str, str]) -> Counts: ...

    @contextmanager
    def _serving(self, env: Mapping[str, str]) -> Iterator[None]:
        yield

    @contextmanager
    def in_use(self, env: Mapping[str, str], *, is_shard: bool) -> Iterator[None]:
        self._prepare(is_shard=is_shard)
        with self._serving(env):
            try:
                yield
            finally:
                self._report(self._counts(env))

    def _prepare(self, *, is_shard: bool) -> None:
        try:
            self._store.mkdir(parents=True, exist_ok=True)
            # It also proves that the folder can be written.
            storage.write_atomically(self._store / ".gitignore", b"*\n")
        except OSError as error:
            message = f"cannot write objects to {self._store}: {error.strerror}"
            if is_shard:
                raise WheelsetError(message, "name a folder that can be written") from None
            report.warn(
                message,
                "this build goes on without saving its objects; to save them, "
                "give --objects a folder that can be written",
            )
        # CI services unpack each job's artifact into a folder of its own.
        for nested in self.folder.glob(f"*/{self.name}"):
            with suppress(OSError):
                shutil.copytree(nested, self._store, dirs_exist_ok=True, copy_function=_link_if_absent)

    def _report(self, counts: Counts) -> None:
        if counts.taken or counts.compiled:
            report.step(f"took {counts.taken} objects from {self.folder}, and compiled {counts.compiled}")
        if counts.refused:
            report.warn(
                f"{self.name} could not store {counts.refused} objects, so each build compiles them",
                "a precompiled header of the project's own is the usual cause; cmake.pch is not",
            )


class Ccache(ObjectStore):
    """The folder is its remote storage. That has no settings or counters, is never cleaned, and may fail."""

    name = "ccache"

    def __init__(self, program: str, folder: Path, scratch: Path, prefix: list[str]) -> None:
        super().__init__(program, folder, scratch)
        self._prefix = prefix
        self._log = scratch / "ccache-results"

    def environment(self, env: Mapping[str, str], compilers: str) -> dict[str, str]:
        own_stores = env.get("CCACHE_REMOTE_STORAGE") or env.get("CCACHE_SECONDARY_STORAGE", "")
        stores = f"{self._store.as_uri()} {own_stores}".strip()
        variables = {
            "CCACHE_REMOTE_STORAGE": stores,
            # The name before version 4.7.
            "CCACHE_SECONDARY_STORAGE": stores,
            # A hit in the user's own cache would never reach the folder.
            "CCACHE_DIR": str(self._scratch / "ccache"),
            "CCACHE_REMOTE_ONLY": "1",
            # By default it goes by the compiler's date, which differs between machines.
            "CCACHE_COMPILERCHECK": "content",
            "CCACHE_NAMESPACE": compilers,
            "CCACHE_STATSLOG": str(self._log),
        }
        # ccache splits this at spaces, and knows no quoting.
        if self._prefix and not any(" " in word for word in self._prefix):
            variables["CCACHE_PREFIX"] = " ".join(self._prefix)
        kept = {
            name: value for name, value in env.items() if name not in ("CCACHE_DISABLE", "CCACHE_READONLY")
        }
        return kept | variables

    def _counts(self, env: Mapping[str, str]) -> Counts:
        lines = self._log.read_bytes().splitlines() if self._log.exists() else []
        return Counts(
            taken=lines.count(b"preprocessed_cache_hit") + lines.count(b"direct_cache_hit"),
            compiled=lines.count(b"cache_miss"),
            refused=sum(line.startswith((b"could_not_use", b"unsupported")) for line in lines),
        )


class Sccache(ObjectStore):
    """Its store is chosen when a server starts, so the build has a server of its own."""

    name = "sccache"

    @cached_property
    def _port(self) -> int:
        with socket.socket() as probe:
            probe.bind(("127.0.0.1", 0))
            return int(probe.getsockname()[1])

    def environment(self, env: Mapping[str, str], compilers: str) -> dict[str, str]:
        # Any other store that is configured would be used in place of the folder.
        kept = {name: value for name, value in env.items() if not name.startswith("SCCACHE_")}
        return kept | {
            "SCCACHE_DIR": str(self._store),
            "SCCACHE_CACHE_SIZE": "1000T",
            "SCCACHE_CONF": str(self._scratch / "sccache.toml"),
            "SCCACHE_DIRECT": "false",
            "SCCACHE_C_CUSTOM_CACHE_BUSTER": compilers,
            "SCCACHE_SERVER_PORT": str(self._port),
            "SCCACHE_IDLE_TIMEOUT": "0",
        }

    @contextmanager
    def _serving(self, env: Mapping[str, str]) -> Iterator[None]:
        Path(env["SCCACHE_CONF"]).touch()
        process.capture([self.program, "--start-server"], env=env)
        try:
            yield
        finally:
            process.try_capture([self.program, "--stop-server"], env=env)
            # A server lets the compilers finish that a stopped build has left.
            process.kill_marked("SCCACHE_CONF", env["SCCACHE_CONF"])

    def _counts(self, env: Mapping[str, str]) -> Counts:
        output = process.try_capture([self.program, "--show-stats", "--stats-format=json"], env=env)
        if not output:
            return Counts(0, 0, 0)
        stats = json.loads(output)["stats"]

        def total(name: str) -> int:
            # It also counts each stage of nvcc, as in "CUDA (Device code)", "PTX" and "CUBIN".
            counts = stats[name]["counts"]
            return sum(counts.get(language, 0) for language in ("C/C++", "CUDA", "HIP", "Assembler"))

        return Counts(total("cache_hits"), total("cache_misses"), stats["requests_not_cacheable"])


def object_store(folder: Path, launcher: list[str], scratch: Path, env: Mapping[str, str]) -> ObjectStore:
    """The build's launcher if that is a cache, and otherwise one that is installed."""
    name = launcher_name(launcher)
    if name == Sccache.name:
        return Sccache(launcher[0], folder, scratch)
    ccache = launcher[0] if name == Ccache.name else process.which(Ccache.name, env)
    if ccache and _version_of(ccache, env) >= _OLDEST_CCACHE:
        return Ccache(ccache, folder, scratch, prefix=[] if name == Ccache.name else launcher)
    if sccache := process.which(Sccache.name, env):
        return Sccache(sccache, folder, scratch)
    raise WheelsetError("--objects needs sccache, or ccache 4.4 or newer, and neither is installed", _INSTALL)


def _version_of(ccache: str, env: Mapping[str, str]) -> tuple[int, ...]:
    output = process.try_capture([ccache, "--version"], env=env) or ""
    return tuple(map(int, re.findall(r"\d+", output)[:2]))


def _link_if_absent(source: str, target: str) -> None:
    if not os.path.lexists(target):
        storage.link_or_copy(source, target)
