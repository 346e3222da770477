"""Platform markers and pins."""

import pytest
from packaging.requirements import Requirement
from support.commands import run
from support.plans import DYNAMIC, failure, plan, required
from support.projects import Project
from support.wheels import make_wheel, metadata, requires


def test_markers_with_or_survive_an_extra_and_a_platform_together(project):
    project.write({"r.txt": 'a; python_version < "3" or os_name == "posix"'})
    block = 'when = [{ if.platform = ["macos", "windows"], extras-requirements.x = ["r.txt"] }]'
    (line,) = requires(project.configure(block, DYNAMIC).build())
    cases = [("darwin", "posix", "x"), ("darwin", "posix", ""), ("linux", "posix", "x"), ("win32", "nt", "x")]
    holds = [
        Requirement(line).marker.evaluate(dict(zip(("sys_platform", "os_name", "extra"), case, strict=True)))
        for case in cases
    ]
    assert holds == [True, False, False, False]


@pytest.mark.parametrize(
    ("installed", "kind", "expected"),
    [
        ("2.14.0.dev20270105+cu130", "exact", "==2.14.0.dev20270105"),
        ("2.14.0a0+git1a2b3c4", "minimum", ">=2.14.0a0"),
        ("1!2.3", "minor", "==1!2.3.*"),
    ],
)
def test_a_pin_admits_the_version_that_it_was_built_against(project, tmp_path, installed, kind, expected):
    run("unzip", "-q", make_wheel(tmp_path, {}, "vendor", installed), "-d", tmp_path / "site")
    wheel = project.configure(f'pins.vendor = "{kind}"', DYNAMIC).build(env={"PYTHONPATH": tmp_path / "site"})
    assert requires(wheel) == [f"vendor{expected}"] and metadata(wheel)["Version"] == "1.0"


def test_platform_conditions_become_markers(project):
    tool = """
        options.GPU = { default = false }
        [[tool.wheelset.when]]
        if = { platform = "linux", arch = "x86_64" }
        options.GPU = true
        [[tool.wheelset.when]]
        if = { GPU = true }
        dependencies = ["indirect"]
        [[tool.wheelset.when]]
        if = { platform = ["windows", "macos"] }
        dependencies = ["desktop; python_version >= '3' or os_name == 'java'"]
        [[tool.wheelset.when]]
        unless = { platform = "windows", arch = "aarch64" }
        dependencies = ["rest"]
    """
    requirements = list(map(Requirement, required(project, {}, tool)))

    def on(system, machine):
        return sorted(
            item.name
            for item in requirements
            if item.marker.evaluate({"sys_platform": system, "platform_machine": machine})
        )

    assert on("linux", "x86_64") == ["indirect", "rest"]
    assert on("linux", "aarch64") == []
    assert on("win32", "AMD64") == on("darwin", "arm64") == ["desktop"]
    assert on("darwin", "x86_64") == ["desktop", "rest"]
    assert on("freebsd14", "riscv64") == ["rest"]
    assert plan(project, {"target": "win_amd64"}).main.dist_info == plan(project).main.dist_info


@pytest.mark.parametrize(
    ("kind", "bound"),
    [("exact", "==2.5.1"), ("local", "==2.5.1+cpu"), ("minor", "==2.5.*"), ("minimum", ">=2.5.1")],
)
def test_pins(project, tmp_path, monkeypatch, kind, bound):
    Project(tmp_path / "site").write({"dep-2.5.1+cpu.dist-info/METADATA": "Name: dep\nVersion: 2.5.1+cpu\n"})
    monkeypatch.syspath_prepend(tmp_path / "site")
    assert required(project, {}, f'pins.dep = "{kind}"') == [f"dep{bound}"]
    assert "being built against dep 2.5.1" in failure(
        project.configure(f'pins.dep = "{kind}"\ndependencies = ["dep<2"]', DYNAMIC)
    )
