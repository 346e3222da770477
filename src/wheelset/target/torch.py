"""The torch that a build compiles against."""

from __future__ import annotations

import hashlib
import json
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

from wheelset.host import report, storage
from wheelset.host.user_cache import cache_dir
from wheelset.target import torch_probe
from wheelset.target.installed import Distribution
from wheelset.target.python import run_script

_PROBE_FORMAT = 1


class Torch(NamedTuple):
    """How an installed torch was built. The fields are the keys of `torch_probe.describe()`."""

    home: Path
    """The folder of the `torch` package."""
    version: str
    cuda: str | None
    rocm: str | None
    cxx11_abi: bool
    standard: str
    flags: dict[str, list[str]]
    """cpp_extension's lists, by their names there."""
    defines: dict[str, str]

    @classmethod
    def from_json(cls, stored: Mapping[str, Any]) -> Torch:
        return cls(**{**stored, "home": Path(stored["home"])})

    def to_json(self) -> dict[str, object]:
        return {**self._asdict(), "home": str(self.home)}


def probe_torch(distribution: Distribution, executable: str, env: Mapping[str, str]) -> Torch:
    """Importing torch takes seconds, so the answer is cached by the hashes of the files that decide it."""
    package = distribution.site / "torch"
    script = Path(torch_probe.__file__).read_text(encoding="utf-8")
    if not package.is_dir():
        # A torch that is installed as editable is elsewhere, and can change at any time.
        return _run_probe(executable, script, env)
    cache_file = cache_dir(env) / "probes" / f"torch-{_cache_key(package, script)}.json"
    torch = _load_cached(cache_file)
    if torch is None:
        torch = _run_probe(executable, script, env)
        with suppress(OSError):
            storage.save_state(cache_file, _PROBE_FORMAT, torch.to_json())
    # The cached answer may come from the same torch in another environment.
    return torch._replace(home=package)


def _run_probe(executable: str, script: str, env: Mapping[str, str]) -> Torch:
    report.step("asking torch how it was built")
    answer = run_script(
        executable, script, env, hint="check that `import torch` works in the build environment"
    )
    return Torch.from_json(json.loads(answer))


def _load_cached(cache_file: Path) -> Torch | None:
    stored = storage.load_state(cache_file, _PROBE_FORMAT)
    if stored.keys() != set(Torch._fields) or not isinstance(stored["home"], str):
        return None
    return Torch.from_json(stored)


def _cache_key(package: Path, script: str) -> str:
    hasher = hashlib.sha256(script.encode())
    for name in ("version.py", "utils/cpp_extension.py"):
        with suppress(OSError):
            hasher.update((package / name).read_bytes())
    libraries = sorted(package.glob("lib/*torch*"))
    sizes = [(path.name, path.stat().st_size) for path in libraries]
    hasher.update(str(sizes).encode())
    return hasher.hexdigest()[:32]
