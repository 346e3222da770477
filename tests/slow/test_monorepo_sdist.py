"""xgboost as its repository has it: the Python project in a subfolder of the native tree."""

import re
import tarfile

import pytest
from support import need
from support.downloads import sdist_from_pypi, wheel_from_pypi
from support.projects import BUILD_SYSTEM, Project, unpack
from support.wheels import member, payload, requires

pytestmark = pytest.mark.slow

TOOL = """
[tool.wheelset]
python-tag = "py3-none"
cmake = { source-dir = "..", install = false, defines = { KEEP_BUILD_ARTIFACTS_IN_BINARY_DIR = true } }

[[tool.wheelset.files]]
from = "{cmake}/lib/libxgboost.so"
to = "xgboost/lib"
"""
# The real sources are preprocessed, so a missing header fails the build. Only the objects are stand-ins.
LAUNCHER = """
    #!/bin/sh
    for word; do
        [ "$previous" = -o ] && object=$word
        previous=$word
    done
    case "$object" in *TryCompile*|*cmTC_*) exec "$@";; esac
    "$@" -E || exit 1
    echo 'int omp_get_num_threads(void); __attribute__((used)) static int f(void) { return omp_get_num_threads(); }' |
        cc -fPIC -c -x c - -o "$object"
"""


def test_xgboost_in_a_subfolder_has_an_sdist_that_gives_the_published_files(tmp_path):
    need("cmake", "c++")
    published = sdist_from_pypi(
        "xgboost==3.2.0", "99b0e9a2a64896cdaf509c5e46372d336c692406646d20f2af505003c0c5d70d", tmp_path
    )
    repository = Project((published / "cpp_src").rename(tmp_path / "repository"))
    project = Project(repository / "python-package")
    for name in ("xgboost", "README.rst"):
        (published / name).rename(project / name)
    text = re.sub(r"(?ms)^\[build-system\]\n.*?(?=^\[)", "", (published / "pyproject.toml").read_text())
    project.write({"pyproject.toml": BUILD_SYSTEM + text + TOOL})
    repository.write({"datasets/higgs.bin": bytes(50 << 20), ".gitignore": ".env\n", "src/.env": ""}).commit()

    sdist = project.build("--sdist")
    assert "warning" not in project.log
    with tarfile.open(sdist) as archive:
        assert not [name for name in archive.getnames() if name.endswith(("higgs.bin", ".env"))]
    repository.root.rename(tmp_path / "gone")
    sdist = tmp_path / "gone" / sdist.relative_to(repository.root)
    unpacked = unpack(sdist, tmp_path / "elsewhere")
    assert unpacked.build("--sdist").read_bytes() == sdist.read_bytes()

    launcher = Project(tmp_path).write({"launcher": LAUNCHER}) / "launcher"
    launcher.chmod(0o755)
    wheel = unpacked.build(
        env={"CMAKE_C_COMPILER_LAUNCHER": launcher, "CMAKE_CXX_COMPILER_LAUNCHER": launcher}
    )
    theirs = wheel_from_pypi("xgboost==3.2.0", "--platform", "manylinux_2_28_x86_64")

    def files(archive):
        return sorted(re.sub(r"libgomp-.*", "libgomp", name) for name in payload(archive) if name[-1] != "/")

    assert files(wheel) == files(theirs)
    assert member(wheel, "xgboost/core.py") == member(theirs, "xgboost/core.py")
    assert {"numpy", "scipy"} <= set(requires(wheel))
