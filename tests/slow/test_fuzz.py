"""A short, seeded round of each fuzz target."""

import re
import sys

import pytest
from support import ROOT, need, need_module
from support.commands import run

pytestmark = pytest.mark.slow

RUNS = {
    "zip": 200_000,
    "wheel": 10_000,
    "binary": 40_000,
    "fatbin": 5_000,
    "requirements": 20_000,
    "record": 50_000,
}


@pytest.mark.parametrize("target", RUNS)
def test_fuzzed_input_raises_only_wheelsets_own_error(target, tmp_path):
    need("gcc")
    need_module("atheris")
    flags = [f"-runs={RUNS[target]}", "-seed=1", "-max_total_time=0"]
    result = run(sys.executable, ROOT / "tests/fuzz/run.py", target, tmp_path, *flags)
    assert int(re.search(r"Done (\d+) runs", result.stderr)[1]) >= RUNS[target]
