"""A binary that a tool has edited is read again, and compared with what was planned."""

import os
import shutil
import sysconfig

import pytest
from support import need
from support.commands import run, source_env
from support.compiling import shared_library
from support.projects import Project
from support.wheels import make_wheel, payload

# The bodies of scripts that stand in for patchelf. $real is the real one, and $file the binary to edit.
CORRECT = '"$real" "$@"'
FAULTS = {
    "does nothing": "true",
    "keeps the old dependency": f'[ "$1" = --replace-needed ] || {CORRECT}',
    "adds a dependency": f'{CORRECT}; "$real" --add-needed libm.so.6 "$file"',
    "sets another run path": f'{CORRECT}; "$real" --force-rpath --set-rpath /elsewhere "$file"',
    "sets another soname": f'{CORRECT}; "$real" --set-soname libother.so "$file"',
    "empties the file": ': > "$file"',
}


@pytest.fixture(scope="module")
def library(tmp_path_factory):
    """A library whose dependency lies outside the wheel, so that bundling renames it."""
    need("gcc", "patchelf")
    folder = tmp_path_factory.mktemp("libraries")
    outside = shared_library(folder / "libdeep.so", "int deep(void) { return 42; }")
    code = "int deep(void); int top(void) { return deep(); }"
    return shared_library(folder / "libtop.so", code, outside, f"-Wl,-rpath,{folder}").read_bytes()


@pytest.fixture(params=["build", "repair"])
def arguments(request, library, tmp_path):
    """A command that must edit the library."""
    files = {"demo/__init__.py": "", "demo/libtop.so": library}
    if request.param == "repair":
        return ["repair", make_wheel(tmp_path, files, tag="py3-none-linux_x86_64")]
    project = Project(tmp_path / "project").write({"out/libtop.so": library})
    project.configure('files = [{ from = "out", to = "demo" }]')
    return ["build", project.root]


def run_with_patchelf(body, arguments, site, out_dir, status):
    script = f"""
        #!/bin/sh
        real={shutil.which("patchelf")}
        [ "$1" = --version ] && exec "$real" --version
        for file; do :; done
        {body}
    """
    tools = Project(site.root / "tools").write({"patchelf": script})
    (tools / "patchelf").chmod(0o755)
    # A patchelf beside the interpreter would win over PATH, so wheelset runs in an environment that has none.
    env = source_env({"PYTHONPATH": sysconfig.get_path("purelib")})
    env["PATH"] = f"{tools.root}{os.pathsep}{os.environ['PATH']}"
    return run(site.python, "-m", "wheelset", *arguments, "-o", out_dir, env=env, status=status)


def test_a_correct_edit_is_accepted(arguments, site, tmp_path):
    run_with_patchelf(CORRECT, arguments, site, tmp_path / "out", status=0)
    (wheel,) = tmp_path.glob("out/*.whl")
    assert any(name.startswith("demo.libs/libdeep-") for name in payload(wheel))


@pytest.mark.parametrize("fault", FAULTS)
def test_a_wrong_edit_is_an_error_and_leaves_no_wheel(arguments, fault, site, tmp_path):
    result = run_with_patchelf(FAULTS[fault], arguments, site, tmp_path / "out", status=1)
    assert "did not give it the run paths and library names that it needs" in result.stderr
    assert "Traceback" not in result.stderr
    assert list(tmp_path.glob("out/*")) == []
