"""`wheelset init` and `wheelset build` on published sdists, against each one's own build."""

import json
import os
import shutil
import sys
from pathlib import Path

import pytest
from packaging.requirements import Requirement
from support import need, need_module
from support.commands import run
from support.downloads import sdist_from_pypi
from support.wheels import member, metadata, names, payload, requires

pytestmark = pytest.mark.slow

# requirement: its hash, and an expression that is true only if its native code works
SDISTS = {
    "deflate==0.9.0": (
        "962e0a6f1ea3a94b900a8ea0ce138fa92bfcbafda5b86367104a259ffcd3462b",
        "import deflate; print(deflate.gzip_decompress(deflate.gzip_compress(b'ab' * 99)) == b'ab' * 99)",
    ),
    "torchsort==0.1.10": (
        "416a7dd2ab88332b27e98318d7fb2e0243b9fb6f1fffcf77760d63103d70dd04",
        "import torch, torchsort; ranks = torchsort.soft_rank(torch.tensor([[8., 0, 5]]));"
        "print(ranks.tolist() == [[3, 1, 2]])",
    ),
    "markupsafe==3.0.2": (
        "ee55d3edf80167e48ea11a923c7386f4669df67d7994554387f84e7d8b0a2bf0",
        "from markupsafe import _speedups; print(_speedups._escape_inner('<') == '&lt;')",
    ),
    "bitarray==3.0.0": (
        "a2083dc20f0d828a7cdf7a16b20dae56aab0f43dc4f347a3b3039f6577992b03",
        "from bitarray import bitarray, util; print(util.ba2hex(bitarray('10100001')) == 'a1')",
    ),
    "simplejson==3.19.3": (
        "8e086896c36210ab6050f2f9f095a5f1e03c83fa0e7f296d6cba425411364680",
        "import simplejson as j; print(j.encoder.c_make_encoder is not None and j.loads('[1]') == [1])",
    ),
}


def without_nvcc(folder):
    """torchsort's setup.py adds a CUDA extension if it finds nvcc, and then fails with a CPU build of torch."""
    folders = []
    for index, entry in enumerate(os.environ["PATH"].split(os.pathsep)):
        if not Path(entry, "nvcc").exists():
            folders.append(entry)
            continue
        replacement = folder / str(index)
        replacement.mkdir(parents=True)
        for program in Path(entry).iterdir():
            if program.name != "nvcc":
                (replacement / program.name).symlink_to(program)
        folders.append(str(replacement))
    return {"PATH": os.pathsep.join(folders)}


def licenses(wheel):
    return {Path(name).name for name in names(wheel) if ".dist-info/licenses/" in name}


def entry_points(wheel):
    if not any(name.endswith("/entry_points.txt") for name in names(wheel)):
        return set()
    return set(member(wheel, "/entry_points.txt").split())


@pytest.mark.parametrize("requirement", SDISTS)
def test_a_translated_project_loses_nothing_of_its_own_build(requirement, tmp_path, site):
    need("gcc", "g++")
    need_module("build", "setuptools")
    sha256, code = SDISTS[requirement]
    if requirement.startswith("deflate"):
        need_module("scikit_build_core")
    if requirement.startswith("torchsort"):
        need_module("torch")
        site.share("torch")
    project = sdist_from_pypi(requirement, sha256, tmp_path / "new")
    shutil.copytree(project.root, tmp_path / "old")
    run(sys.executable, "-m", "build", "-wnx", cwd=tmp_path / "old", env=without_nvcc(tmp_path / "bin"))
    (old,) = (tmp_path / "old/dist").glob("*.whl")

    project.run("init", "--yes")
    new = project.build()

    compared = json.loads(project.run("diff", "--json", old, new, status=None).stdout)
    assert compared["lost"] == {"files": [], "requirements": [], "entry-points": []}
    assert {name for name in payload(old) if not name.endswith("/")} <= set(payload(new))
    assert set(payload(new)) - set(payload(old)) <= {"torchsort/_wheelset_loader.py"}
    assert licenses(new) == licenses(old)
    assert entry_points(new) == entry_points(old)
    assert set(map(Requirement, requires(old))) <= set(map(Requirement, requires(new)))
    assert new.name.split("-")[1:4] == old.name.split("-")[1:4]
    before = metadata(old)
    after = metadata(new)
    for field in ("Name", "Version", "Summary", "Classifier", "Provides-Extra"):
        assert after.get_all(field) == before.get_all(field)
    assert after.get_payload().strip() == before.get_payload().strip()
    assert site.install(new).execute(code) == "True"
