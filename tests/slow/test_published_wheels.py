"""Other people's wheels, PyTorch's above all."""

import json
import sys
import zipfile

import pytest
from support import need_module
from support.commands import run, wheelset, written
from support.downloads import wheel_from_pypi
from support.foreign import findings
from support.projects import Project
from support.wheels import payload, raw_members

pytestmark = pytest.mark.slow

TRAIN = """
import torch
torch.manual_seed(0)
model, x = torch.nn.Linear(2, 1), torch.randn(64, 2)
optimizer = torch.optim.SGD(model.parameters(), lr=0.2)
for _ in range(100):
    optimizer.zero_grad()
    torch.nn.functional.mse_loss(model(x), 3 * x[:, :1]).backward()
    optimizer.step()
print(round(model.weight[0, 0].item(), 2))
"""
TORCH_DEPENDENCIES = ("filelock", "fsspec", "jinja2", "networkx", "setuptools", "sympy", "typing-extensions")


@pytest.fixture
def torch_wheel():
    need_module("torch")
    return wheel_from_pypi("torch==2.13.0")


def verdict(wheel):
    return json.loads(wheelset("check", "--json", wheel, status=None).stdout)["wheels"][0]


@pytest.mark.parametrize("name", ["numpy", "scipy", "pillow", "onnxruntime"])
def test_check_finds_auditwheels_tag_and_no_fault(name):
    wheel = wheel_from_pypi(name)
    theirs = json.loads(run(sys.executable, "-m", "auditwheel", "show", "--json", wheel).stdout)
    ours = verdict(wheel)
    assert ours["ok"], ours
    assert ours["platform-tag"] == theirs["overall_tag"], ours


@pytest.mark.parametrize("name", ["numpy", "scipy", "pillow", "onnxruntime", "docutils", "cffi", "twine"])
def test_pypis_rules_pass_what_pypi_has_taken(name):
    assert "error pypi" not in findings(wheel_from_pypi(name), "--pypi")


def test_check_on_torch_reports_only_its_real_faults(torch_wheel):
    ours = verdict(torch_wheel)
    errors = [finding["message"] for finding in ours["findings"] if finding["level"] == "error"]
    assert ours["platform-tag"] == "manylinux_2_28_x86_64"
    assert errors
    assert all(
        message.endswith("no run path leads to it; needed by torch/bin/test_shim") for message in errors
    )


def test_torch_still_trains_once_it_is_split(torch_wheel, site, tmp_path):
    files = "libtorch=torch/lib/libtorch_cpu.so,torch/lib/libc10.so,torch/include/**"
    part, _ = written(wheelset("split", torch_wheel, "--part", files, "-o", tmp_path / "set"))
    assert part.name == "libtorch-2.13.0+cpu-py3-none-manylinux_2_28_x86_64.whl"
    site.share(*TORCH_DEPENDENCIES).pip(
        "install",
        "--no-index",
        "--no-compile",
        "--find-links",
        tmp_path / "set",
        "torch==2.13.0",
        env={"PIP_FIND_LINKS": None, "PIP_CONFIG_FILE": "/dev/null"},
    )
    assert (site.packages / "libtorch-2.13.0+cpu.dist-info").is_dir()
    assert site.execute(TRAIN) == "3.0"


def test_torch_serves_as_a_precompiled_wheel(torch_wheel, site, tmp_path):
    checkout = Project(tmp_path / "checkout")
    with zipfile.ZipFile(torch_wheel) as archive:
        archive.extractall(checkout.root, [name for name in archive.namelist() if name.endswith(".py")])
    checkout.configure('packages = ["torch", "torchgen", "functorch"]', 'version = "2.13.0"', "torch")
    checkout.append("EDITED = 'yes'", "torch/nn/__init__.py")
    wheel = checkout.build(f"--precompiled={torch_wheel}", env={"PATH": ""})
    assert payload(wheel) == payload(torch_wheel)
    assert (
        raw_members(wheel)["torch/lib/libtorch_cpu.so"]
        == raw_members(torch_wheel)["torch/lib/libtorch_cpu.so"]
    )
    assert (
        site.share(*TORCH_DEPENDENCIES).install(wheel).execute(TRAIN + "print(torch.nn.EDITED)") == "3.0\nyes"
    )
    checkout.run(
        "develop", "--no-deps", "--python", site.python, f"--precompiled={torch_wheel}", env={"PATH": ""}
    )
    checkout.append("EDITED = 'again'", "torch/nn/__init__.py")
    assert site.execute(TRAIN + "print(torch.nn.EDITED)") == "3.0\nagain"

    # The compiler must know torch's own frames, and leave them alone.
    compile_one = """
        import torch._dynamo
        torch.compile(lambda x: x + 1, backend="eager")(torch.ones(1))
        print(torch._dynamo.utils.counters["frames"]["total"])
    """
    assert site.execute(compile_one) == "1"

    source = checkout / "torch/nn/modules/linear.py"
    line = source.read_text().splitlines().index("        return F.linear(input, self.weight, self.bias)") + 1
    (site.root / "use.py").write_text("import torch\ntorch.nn.Linear(1, 1)(torch.ones(1))\n")
    commands = ["-c", f"break {source}:{line}", "-c", "continue"]
    output = run(site.python, "-m", "pdb", *commands, "use.py", cwd=site.root, input="quit\n").stdout
    assert f"> {source}({line})forward()" in output
