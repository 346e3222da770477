"""Building several cells."""

import sys
from pathlib import Path

import pytest
from support import need
from support.plans import DYNAMIC, failure
from support.platforms import stand_in_python
from support.torches import torch_index
from support.wheels import member, requires

HERE = f"{sys.version_info.major}.{sys.version_info.minor}"


def names(result):
    return [Path(line).name for line in result.out.splitlines()]


@pytest.mark.parametrize(
    "words",
    [
        ["--target=win32", "--target=macosx_12_0_arm64"],
        ["-C", "target=win32", "-C", "target=macosx_12_0_arm64"],
    ],
)
def test_each_target_gets_a_wheel(project, command, words):
    project.configure("pure = false")
    built = names(command("build", *words))
    assert built == ["demo-1.0-py3-none-win32.whl", "demo-1.0-py3-none-macosx_12_0_arm64.whl"]
    assert names(command("build", "--sdist", *words)) == ["demo-1.0.tar.gz"]


def test_a_hook_takes_one_target(project):
    assert "one build has one target" in failure(project.configure(), {"target": "win32,win_amd64"})


def test_two_architectures_cannot_share_a_target_python(project, command, tmp_path):
    project.configure("pure = false")
    python = stand_in_python(tmp_path / "python", "linux")
    words = ["--target=linux_aarch64", "--target=linux_s390x", "--target-python", python]
    assert "cannot serve both" in command("build", *words, status=2).err


def test_cells_that_cannot_be_built_are_named_and_the_rest_is_built_once(project, command):
    project.configure(
        f"""
        variants.cpu = {{ local = "cpu" }}
        variants.old = {{ local = "old", toolkit = "cuda==9.2" }}
        matrix = {{ python = ["{HERE}", "3.40"], variant = ["cpu", "old"] }}
        pure = false
        when = [{{ if = {{ python = "3.40" }}, exclude = ["*.txt"] }}]
        """
    )
    first = command("build", "--matrix", "--missing=dist")
    (built,) = names(first)
    assert built.startswith("demo-1.0+cpu-")
    assert "left 3 of 4 cells" in first.err
    assert "variant cpu, python 3.40: Python 3.40 is not installed" in first.err
    assert f"variant old, python {HERE}: it needs cuda==9.2" in first.err
    assert not command("build", "--matrix", "--missing=dist").out
    assert "can build no cell" in command("build", "--matrix", "--variant=old", status=1).err
    assert "needs cuda" in command("build", "--variant=old", "--missing=dist", status=1).err


@pytest.mark.parametrize(
    ("variant", "is_built"), [("cu128", True), ("cu12", True), ("cu126", False), ("cu13", False)]
)
def test_a_variants_name_says_which_toolkit_may_build_it(project, command, variant, is_built):
    project.configure(f'variants.{variant}.toolkit = "cuda"\nmatrix.variant = ["{variant}"]')
    result = command("build", "--matrix", "--cuda-version=12.8", status=0 if is_built else 1)
    assert ("12.8 is present" in result.err) != is_built


def test_a_newer_python_builds_the_shared_wheel_of_one_that_is_absent(project, command):
    project.configure(f'python-tag = "py3-none"\nmatrix.python = ["3.1", "{HERE}"]')
    result = command("build", "--matrix")
    assert names(result) == ["demo-1.0-py3-none-any.whl"]
    assert "left" not in result.err


def test_a_cross_cell_without_its_python_is_left(project, command):
    project.write({"m.c": ""}).configure(
        'extensions = [{ name = "demo._m", sources = ["m.c"] }]\nmatrix.target = ["win_arm64"]'
    )
    assert "set target-python" in command("build", "--matrix", status=1).err


def test_a_failure_keeps_the_cells_before_it(project, command):
    project.configure(
        """
        variants = { good.local = "good", bad = { local = "bad", require = ["demo/absent"] } }
        matrix.variant = ["good", "bad"]
        """
    )
    assert names(command("build", "--matrix", status=1)) == ["demo-1.0+good-py3-none-any.whl"]
    assert [path.name for path in (project / "dist").iterdir()] == ["demo-1.0+good-py3-none-any.whl"]


def test_a_cell_does_not_replace_the_wheel_of_another(project, command):
    project.write({"demo/__init__.py": "", "demo/posix.txt": ""}).configure(
        """
        pure = true
        when = [{ if = { platform = "windows" }, exclude = ["posix.txt"] }]
        matrix.target = ["linux_aarch64", "win32"]
        """
    )
    assert "two builds both write demo-1.0-py3-none-any.whl" in command("build", "--matrix", status=1).err
    assert member(project / "dist/demo-1.0-py3-none-any.whl", "posix.txt") == b""


def test_each_torch_is_installed_once_from_the_variants_index(project, command, tmp_path, monkeypatch):
    need("uv")
    index = torch_index(tmp_path / "index", "2.8.0+cpu", "2.9.1+cpu")
    monkeypatch.setenv("UV_OFFLINE", "1")
    monkeypatch.setenv("UV_NO_CACHE", "1")
    project.write({"ask.py": "import torch\nopen('demo/seen.txt', 'w').write(torch.__version__)"}).configure(
        f"""
        variants.cpu = {{ local = "torch{{torch.version}}" }}
        pins.torch = "exact"
        commands = [{{ run = ["{{python}}", "ask.py"] }}]
        [tool.wheelset.matrix]
        variant = ["cpu"]
        torch = ["2.8", "2.9.1", "2.99"]
        torch-index.cpu = "{index.as_uri()}"
        """,
        DYNAMIC,
    )
    planned = [wheel["version"] for wheel in command("plan", "--matrix", "--json").json["wheels"]]
    first = command("build", "--matrix")
    old, new = map(Path, first.out.splitlines())
    assert [wheel.name.split("-")[1] for wheel in (old, new)] == planned[:2]
    assert (requires(old), member(old, "seen.txt")) == (["torch==2.8.0"], b"2.8.0+cpu")
    assert (requires(new), member(new, "seen.txt")) == (["torch==2.9.1"], b"2.9.1+cpu")
    assert "left 1 of 3" in first.err
    assert "making a build environment" not in command("build", "--variant=cpu", "--torch=2.8").err
