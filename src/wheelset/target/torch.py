"""The torch that a build compiles against."""

from __future__ import annotations

import hashlib
import json
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from wheelset.host import process, report, storage
from wheelset.host.user_cache import cache_dir
from wheelset.target import torch_probe
from wheelset.target.installed import Distribution

_PROBE_FORMAT = 1


class Torch(NamedTuple):
    home: Path
    version: str
    cuda: str | None
    rocm: str | None
    cxx11_abi: bool
    standard: str
    flags: dict[str, list[str]]
    """cpp_extension's lists, by their names there."""
    defines: dict[str, str]


def probe_torch(distribution: Distribution, executable: str, env: Mapping[str, str]) -> Torch:
    """Importing torch takes seconds, so the answer is cached by the hashes of the files that decide it."""
    home = distribution.site / "torch"
    script = Path(torch_probe.__file__).read_text(encoding="utf-8")
    hasher = hashlib.sha256(script.encode())
    for name in ("version.py", "utils/cpp_extension.py"):
        with suppress(OSError):
            hasher.update((home / name).read_bytes())
    hasher.update(
        str([(path.name, path.stat().st_size) for path in sorted(home.glob("lib/*torch*"))]).encode()
    )
    cached = cache_dir(env) / "probes" / f"torch-{hasher.hexdigest()[:32]}.json"
    facts = storage.load_state(cached, _PROBE_FORMAT)
    if facts.keys() != {*Torch._fields}:
        report.step("asking torch how it was built")
        output = process.capture(
            [executable, "-c", script],
            env=env,
            hint="check that `import torch` works in the build environment",
        )
        facts = json.loads(output.strip().rpartition("\n")[2])
        # A torch that is installed as editable lives elsewhere, and can change at any time.
        if home.is_dir():
            with suppress(OSError):
                storage.save_state(cached, _PROBE_FORMAT, facts)
    return Torch(**{**facts, "home": home if home.is_dir() else Path(facts["home"])})
