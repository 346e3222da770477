"""What `doctor` says about files, requirements and kinds of install, and how it says it."""

import json
import shutil

import pytest
from support.commands import wheelset
from support.compiling import shared_library
from support.doctor import MODULE, examine, module, summary, unpack_into

from wheelset.host.errors import WheelsetError

PURE = {"demo/__init__.py": "", "demo/core.py": "x = 1", "demo/tests/test_core.py": ""}


@pytest.fixture(scope="module")
def broken(tmp_path_factory):
    """A module whose library is nowhere."""
    folder = tmp_path_factory.mktemp("broken")
    return module(folder, shared_library(folder / "libtop.so", "int top(void) { return 42; }"))


def test_the_report_is_fit_to_paste_and_nothing_is_imported(site, broken, tmp_path):
    marker = tmp_path / "imported"
    touch = f"open({str(marker)!r}, 'w')"
    requirement = "Requires-Dist: private @ https://user:hunter2@example.org/private.whl\n"
    unpack_into(site.packages, {"demo/__init__.py": touch, MODULE: broken}, headers=requirement)
    unpack_into(site.packages, {"torch/__init__.py": touch, "torch/version.py": touch}, "torch", "2.9.0")
    env = {
        "HOME": tmp_path,
        "LD_LIBRARY_PATH": tmp_path / "lib\x1b[31m",
        "CUDA_TOKEN": "hunter2",
        "FORCE_COLOR": 1,
    }
    arguments = ["doctor", "demo", "--python", site.root]

    text = wheelset(*arguments, env=env, status=1).stdout
    assert text.splitlines()[0].split() == ["distribution", "demo", "1.0"]
    assert "~/venv/bin/python" in text
    assert "demo 1.0: FAILED\n  error: " in text

    output = wheelset(*arguments, "--json", env=env, status=1).stdout
    report = json.loads(output)
    assert (report["format"], report["name"], report["version"], report["ok"]) == (1, "demo", "1.0", False)
    assert report["facts"]["torch"] == "2.9.0"
    assert report["variables"]["LD_LIBRARY_PATH"].startswith("~/lib")
    assert [list(finding) for finding in report["findings"]] == [["level", "code", "message", "hint"]] * 2

    for private in (str(tmp_path), "hunter2", "\x1b"):
        assert private not in text + output
    assert not marker.exists()


def test_our_own_environment_is_the_default():
    assert wheelset("doctor", "packaging").stdout.endswith(": ok\n")


def test_a_name_may_be_the_imported_one_and_a_misspelt_one_is_corrected(site):
    unpack_into(site.packages, {**PURE, "space/one/__init__.py": ""}, "Demo_Headless")
    unpack_into(site.packages, {"space/two/__init__.py": ""}, "second")
    for name in ("demo.headless", "demo", "demo.core", "space.one"):
        assert examine(site, name).name == "demo-headless"
    with pytest.raises(WheelsetError, match="name one of them: demo-headless, second"):
        examine(site, "space")
    with pytest.raises(WheelsetError, match='did you mean "second"'):
        examine(site, "secnod")
    with pytest.raises(WheelsetError, match="is not installed"):
        examine(site, "../")


def test_lost_code_is_an_error_and_other_changes_are_warnings(site):
    unpack_into(site.packages, PURE)
    assert summary(examine(site)) == []
    shutil.rmtree(site.packages / "demo/tests")
    (site.packages / "demo/core.py").write_text("x = 2")
    assert summary(examine(site)) == ["warning missing-file", "warning changed-file"]
    (site.packages / "demo-1.0.dist-info/INSTALLER").write_text("conda\n")
    assert summary(examine(site)) == []
    (site.packages / "demo/core.py").unlink()
    report = examine(site)
    assert summary(report) == ["error missing-file"]
    assert report.findings[0].hint == "install demo again with conda"


def test_two_flavours_are_an_error_whichever_came_last(site):
    unpack_into(site.packages, PURE)
    unpack_into(site.packages, {**PURE, "demo/core.py": "x = 'gpu'"}, "demo_gpu")
    for name in ("demo", "demo-gpu"):
        report = examine(site, name)
        assert summary(report) == ["error two-flavours"]
        assert "both claim demo/core.py" in report.findings[0].message


def test_sharing_a_namespace_or_stray_files_makes_no_flavours(site):
    unpack_into(
        site.packages, {"space/__init__.py": "# one", "space/one.py": "", "tests/conftest.py": "1"}, "one"
    )
    unpack_into(
        site.packages, {"space/__init__.py": "# two", "space/two.py": "", "tests/conftest.py": "2"}, "two"
    )
    assert summary(examine(site, "one")) == []
    assert summary(examine(site, "two")) == []


def test_the_remains_of_another_version_are_a_warning(site):
    unpack_into(site.packages, PURE)
    unpack_into(site.packages, {**PURE, "demo/core.py": "x = 2"}, version="2.0")
    report = examine(site)
    assert report.version == "2.0"
    assert summary(report) == ["warning two-versions"]


def test_requirements_are_compared_with_what_is_installed(site):
    lines = [
        "absent",
        "old>=2",
        "nightly>=2.9",
        "dev; extra == 'dev'",
        "ancient; python_version < '3'",
        "b@d (",
    ]
    headers = "Requires-Python: <3\n" + "".join(f"Requires-Dist: {line}\n" for line in lines)
    unpack_into(site.packages, PURE, headers=headers)
    unpack_into(site.packages, {"old.py": ""}, "old", headers="Requires-Dist: indirect\n")
    unpack_into(site.packages, {"nightly.py": ""}, "nightly", "2.9.0a0+git1")
    assert summary(examine(site)) == [
        "error wrong-python",
        "error missing-requirement",
        "error wrong-version",
        "warning missing-requirement",
    ]


def test_a_copy_earlier_on_the_module_path_is_named(site, tmp_path):
    unpack_into(site.packages, PURE)
    shutil.copytree(site.packages / "demo", tmp_path / "checkout/demo")
    assert summary(examine(site, PYTHONPATH=tmp_path / "checkout")) == ["warning shadowed-package"]


def test_a_target_folder_is_examined_by_name_or_on_the_module_path(site, broken, tmp_path):
    unpack_into(tmp_path / "target", {MODULE: broken})
    assert summary(examine(site, PYTHONPATH=tmp_path / "target")) == ["error missing-library"]
    assert "libtop.so" in wheelset("doctor", "demo", "--python", tmp_path / "target", status=1).stdout


def test_the_binaries_are_found_without_a_record(site, broken):
    unpack_into(site.packages, {MODULE: broken})
    (site.packages / "demo-1.0.dist-info/RECORD").unlink()
    assert summary(examine(site)) == ["error missing-library", "note no-record"]

    egg_info = (site.packages / "demo-1.0.dist-info").rename(site.packages / "other-1.0-py3.egg-info")
    (egg_info / "METADATA").rename(egg_info / "PKG-INFO")
    (egg_info / "top_level.txt").write_text("demo\n")
    (egg_info / "requires.txt").write_text("absent\n\n[dev]\npytest\n")
    assert summary(examine(site)) == ["error missing-requirement", "error missing-library", "note no-record"]


@pytest.mark.parametrize("by_finder", [False, True])
def test_another_tools_editable_install_is_followed(site, project, broken, by_finder):
    project.write({MODULE: broken, "build/stale.so": broken})
    files = {"demo.pth": f"{project.root}\n"}
    if by_finder:
        files = {
            "__editable___demo_finder.py": f"MAPPING: dict[str, str] = {{'demo': '{project / 'demo'}'}}\n"
        }
    origin = {"url": project.root.as_uri(), "dir_info": {"editable": True}}
    unpack_into(site.packages, {**files, "demo-1.0.dist-info/direct_url.json": json.dumps(origin)})
    (finding,) = examine(site).findings
    assert finding.message == f"libtop.so is not found; needed by {MODULE}"
    shutil.rmtree(project.root)
    assert summary(examine(site)) == ["error missing-file"]


def test_a_part_must_be_there_and_from_the_same_build(copy_of, site, tmp_path):
    project = copy_of("plain").append('[tool.wheelset.parts.libplain]\nfiles = ["plain/lib/**"]')
    part, main = project.build_all()
    site.install(main)
    report = examine(site, "plain")
    assert summary(report) == ["error missing-part"]
    assert report.findings[0].hint == 'run `pip install "libplain==1.0"`'

    site.uv("install", "--no-index", "--target", tmp_path / "apart", part)
    old = shared_library(tmp_path / "old/libcore.so.1", "int other(void) { return -1; }")
    assert summary(examine(site, "plain", PYTHONPATH=tmp_path / "apart")) == []

    site.install(part)
    assert summary(examine(site, "plain", LD_LIBRARY_PATH=old.parent)) == []
    assert summary(examine(site, "libplain")) == []

    file = site.packages / "libplain-1.0.dist-info/wheelset-build.json"
    file.write_text(json.dumps({**json.loads(file.read_text()), "build": "another"}))
    assert "another build" in site.execute("import plain; plain.value()", status=1)
    for name in ("plain", "libplain"):
        assert summary(examine(site, name)) == ["error mismatched-part"]


def test_the_torch_that_a_version_names_is_compared(site):
    unpack_into(site.packages, PURE, version="2.7.4+cu12torch2.6cxx11abitrue")
    unpack_into(site.packages, {"torch/__init__.py": ""}, "torch", "2.6.1")
    assert summary(examine(site)) == []
    shutil.rmtree(site.packages / "torch-2.6.1.dist-info")
    unpack_into(site.packages, {"torch/__init__.py": ""}, "torch", "2.9.0")
    assert summary(examine(site)) == ["warning wrong-torch"]
