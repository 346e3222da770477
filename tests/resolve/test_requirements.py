"""Unusual requirements, markers and pins."""

import pytest
from packaging.requirements import Requirement
from support.commands import run
from support.wheels import make_wheel, member, metadata, requires

DYNAMIC = 'version = "1.0"\ndynamic = ["dependencies", "optional-dependencies"]'


@pytest.mark.parametrize(
    ("files", "expected"),
    [
        ({"r.txt": '-r "a b/x.txt"\n-ra.txt', "a b/x.txt": "-r ../a.txt", "a.txt": "six"}, ["six"]),
        (
            {
                "r.txt": "Py_Yaml[x]\n--constraint=c/c.txt",
                "c/c.txt": "-c d.txt",
                "c/d.txt": "py.yaml<7\nother<1",
            },
            ["Py_Yaml[x]<7"],
        ),
        ({"r.txt": "six \\\n\t--hash=sha256:00 \\\n  # why\n--pre\n--only-binary :all:"}, ["six"]),
        ({"r.txt": "six\t# -r missing.txt\nnumpy>=1,\\\n<3\\"}, ["six", "numpy<3,>=1"]),
        (
            {"r.txt": "git+ssh://git@example.org/a.git@v1#subdirectory=x&egg=a"},
            ["a @ git+ssh://git@example.org/a.git@v1#subdirectory=x"],
        ),
        (
            {"r.txt": "https://example.org/a_b-1.0-py3-none-any.whl"},
            ["a_b @ https://example.org/a_b-1.0-py3-none-any.whl"],
        ),
    ],
)
def test_requirements_files(project, files, expected):
    wheel = project.write(files).configure('requirements = ["r.txt"]', DYNAMIC).build()
    assert list(map(Requirement, requires(wheel))) == list(map(Requirement, expected))


def test_a_secret_in_a_variable_stays_out_of_the_metadata(project):
    project.write({"r.txt": "a @ https://user:${TOKEN}@example.org/a.zip"}).configure(
        'requirements = ["r.txt"]', DYNAMIC
    )
    result = project.run("build", env={"TOKEN": "hunter2"}, status=None)
    assert "hunter2" not in result.stderr
    assert not any(b"hunter2" in member(wheel, "METADATA") for wheel in project.root.glob("dist/*.whl"))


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
