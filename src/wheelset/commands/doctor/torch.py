"""The installed torch, read from its files, against the one that a distribution was built for."""

from __future__ import annotations

import re
from collections.abc import Iterator

from wheelset.commands.check.verdict import ERROR, WARNING, Finding
from wheelset.commands.doctor.analysis import read_library
from wheelset.commands.doctor.installation import Installation, version_of
from wheelset.commands.doctor.requirements import satisfies
from wheelset.link.loader_data import TorchCheck
from wheelset.target import Target
from wheelset.target.installed import Distribution

TORCH_LIBRARY = re.compile(r"(lib)?(torch|c10)(_(cpu|cuda|hip|xpu|python))?\.(so|dylib|dll)")
# As in 2.7.4+cu12torch2.6cxx11abiTRUE and 2.1.2+pt26cu124.
_TORCH_IN_LOCAL_VERSION = re.compile(r"\+.*?(?:torch(\d)\.(\d+)|pt(\d)(\d+))")


def describe_torch(torch: Distribution) -> str:
    details = [version_of(torch)]
    file = torch.site / "torch/version.py"
    if file.is_file():
        text = file.read_text(encoding="utf-8", errors="replace")
        for variable, toolkit in (("cuda", "CUDA"), ("hip", "HIP")):
            if match := re.search(rf"^{variable}\b.*= ['\"](.+)['\"]", text, re.MULTILINE):
                details.append(f"{toolkit} {match[1]}")
    return ", ".join(details)


def rebuild_hint(name: str) -> str:
    return f"build {name} again against your torch with `pip install --no-build-isolation --no-cache-dir`"


def check_torch(main: Installation, target: Target) -> Iterator[Finding]:
    torch = target.installed.get("torch")
    checks = dict.fromkeys(loader.torch for loader in main.loaders if loader.torch)
    for built in checks:
        if fault := _fault(built, torch):
            hint = f'run `pip install "torch{built.wanted}"`, or {rebuild_hint(main.distribution.name)}'
            yield Finding(ERROR, "wrong-torch", f"{main.label} {fault}", hint)
    if torch and not checks:
        yield from _by_local_version(main, torch)


def _fault(built: TorchCheck, torch: Distribution | None) -> str | None:
    """What the loader will refuse."""
    if torch is None:
        return "needs the libraries of torch, which is not installed"
    version = version_of(torch)
    if not satisfies(version, built.wanted):
        return f"was built against torch {built.version}, and torch {version} is installed"
    if built.abi is not None and _has_cxx11_abi(torch) not in (None, built.abi):
        return (
            f"was built with _GLIBCXX_USE_CXX11_ABI={int(built.abi)}, "
            f"and the installed torch {version} has the other C++ ABI"
        )
    return None


def _has_cxx11_abi(torch: Distribution) -> bool | None:
    """c10's interface takes std::string, whose mangled name differs between libstdc++'s two ABIs."""
    c10 = read_library(torch.site / "torch/lib/libc10.so")
    if c10 is None:
        return None
    if any("__cxx11" in name for name in c10.binary.exports.names):
        return True
    if any("RKSs" in name for name in c10.binary.exports.names):
        return False
    return None


def _by_local_version(main: Installation, torch: Distribution) -> Iterator[Finding]:
    match = _TORCH_IN_LOCAL_VERSION.search(main.wheel.id.version)
    if match is None:
        return
    built = ".".join(number for number in match.groups() if number)
    if not satisfies(version_of(torch), f"=={built}.*"):
        yield Finding(
            WARNING,
            "wrong-torch",
            f"by its version, {main.label} is for torch {built}, and torch {version_of(torch)} is installed",
            f'install the wheel for your torch, or run `pip install "torch=={built}.*"`',
        )
