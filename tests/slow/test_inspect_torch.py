"""`inspect` and `diff` on PyTorch's wheel."""

import json

import pytest
from support import browser
from support.commands import wheelset
from support.downloads import wheel_from_pypi

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def torch_wheel():
    return wheel_from_pypi("torch==2.13.0")


def test_the_page_of_pytorch_stays_readable(torch_wheel, tmp_path):
    page = tmp_path / "torch.html"
    (described,) = json.loads(wheelset("inspect", torch_wheel, "--json", "--html", page).stdout)["wheels"]
    assert len(described["files"]) > 10_000
    assert "GLIBC_2.28" in described["tag-reason"]
    assert page.stat().st_size < 3 << 20
    seen = browser.drive(
        page, 'return { boxes: texts(".box b"), drawn: all(".box").length, nodes: texts(".node .name") };'
    )
    assert "libtorch_cpu.so" in seen["boxes"]
    assert "libtorch_cpu.so" in seen["nodes"]
    assert seen["drawn"] < 1000
    assert len(seen["nodes"]) < 60


def test_pytorch_split_in_two_loses_nothing(torch_wheel, tmp_path):
    wheelset(
        "split", torch_wheel, "--part", "libtorch=torch/lib/libtorch_cpu.so,torch/include/**", "-o", tmp_path
    )
    result = json.loads(wheelset("diff", torch_wheel, tmp_path, "--json", status=None).stdout)
    assert result["lost"] == {"files": [], "requirements": [], "entry-points": []}
    assert {item["area"] for item in result["differences"]} <= {"files", "run-paths"}
