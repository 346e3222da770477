"""Usage: python tests/fuzz/run.py TARGET FOLDER [libFuzzer flag or saved input]...

FOLDER keeps the corpus between runs, and receives any input that fails.
"""

import random
import re
import sys
from functools import partial
from pathlib import Path

import atheris

ROOT = Path(__file__).resolve().parents[2]
sys.path[:0] = [str(ROOT / "src"), str(ROOT / "tests")]

with atheris.instrument_imports(include=["wheelset"]):
    import importlib
    import pkgutil

    import targets

    import wheelset.binary

    # The readers are imported on first use, which would be too late to instrument them.
    for module in pkgutil.iter_modules(wheelset.binary.__path__, "wheelset.binary."):
        importlib.import_module(module.name)

DEFAULTS = ["-max_total_time=60", "-timeout=20", "-rss_limit_mb=1024", "-print_final_stats=1"]

_DATA = ("record", "wheel")
_VALUE = re.compile(rb"""[\[{]?("[^"]*"|'[^']*'|\d+|true|null)[\]}]?""")
_VALUES = [
    b"1",
    b"-1e999",
    b'""',
    b'"../x"',
    b'"\\ud800"',
    b"[]",
    b"[[]]",
    b"[1, 2]",
    b"{}",
    b'{"a": {}}',
    b"null",
    b"None",
]


def main():
    if len(sys.argv) < 3 or sys.argv[1] not in targets.TARGETS:
        sys.exit(f"{__doc__}TARGET is one of: {', '.join(targets.TARGETS)}")
    name, folder, *words = sys.argv[1:]
    corpus = Path(folder, name)
    corpus.mkdir(parents=True, exist_ok=True)
    for index, seed in enumerate(targets.TARGETS[name][1]()):
        (corpus / f"seed-{index}").write_bytes(seed)
    inputs = [] if any(not word.startswith("-") for word in words) else [str(corpus)]
    flags = [*DEFAULTS, f"-artifact_prefix={corpus}-", *words, *inputs]
    atheris.Setup(
        [sys.argv[0], *flags], partial(_one, name), custom_mutator=_mutate_data if name in _DATA else None
    )
    atheris.Fuzz()


def _one(name, data):
    targets.attempt(name, data)


def _mutate_data(data, most, seed):
    """Changed bytes seldom leave JSON or a Python literal valid, so half the time a whole value is changed."""
    chance, values = random.Random(seed), list(_VALUE.finditer(data))
    if not values or chance.random() < 0.5:
        return atheris.Mutate(data, most)
    start, end = chance.choice(values).span(chance.choice((0, 1)))
    return (data[:start] + chance.choice(_VALUES) + data[end:])[:most]


if __name__ == "__main__":
    main()
