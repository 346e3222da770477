"""`wheelset init` beside a scikit-build-core configuration."""

import pytest
from support import need
from support.plans import plan
from support.wheels import metadata, payload

from wheelset.commands.init.change import prepare
from wheelset.commands.init.existing import read_existing
from wheelset.commands.init.scikit_build.translate import translate_scikit_build
from wheelset.config.project import parse_toml
from wheelset.host.errors import WheelsetError

HEAD = """\
[build-system]
requires = ["scikit-build-core>=0.10", "cmake>=3.21"]
build-backend = "scikit_build_core.build"

[project]
name = "plain"
"""


def translate(project, table, fields='version = "1.0"'):
    project.write({"pyproject.toml": f"{HEAD}{fields}\n[tool.scikit-build]\n{table}\n"})
    existing = read_existing(project.root)
    draft = translate_scikit_build(existing)
    text = prepare(existing, draft).files["pyproject.toml"]
    return parse_toml(text), "\n".join(draft.blockers + draft.by_hand)


def test_the_translation_builds(copy_of, site):
    need("cmake", "gcc")
    project = copy_of("plain")
    table = """dynamic = ["version"]  # in the header

[tool.scikit-build]
install.components = ["core", "python"]
wheel.exclude = ["*.h", "*.cmake"]
sdist.include = ["src/plain/made.py"]
generate = [{ path = "plain/_version.py", template = 'version = "${version}"' }]
metadata.version = { provider = "scikit_build_core.metadata.regex", input = "version.cfg" }

# Lint.
[tool.ruff]
fix = true
"""
    project.write({"version.cfg": "VERSION = 'v2.5'", ".gitignore": "made.py", "src/plain/made.py": ""})
    project.write({"pyproject.toml": (HEAD + table).replace("\n", "\r\n").encode()})
    (project / "pyproject.toml").chmod(0o600)
    assert "by hand" not in project.run("init", "--yes").stderr
    assert table.replace("\n", "\r\n").encode() in (project / "pyproject.toml").read_bytes()
    assert (project / "pyproject.toml").stat().st_mode & 0o777 == 0o600
    wheel = project.build()
    assert "plain/made.py" in payload(wheel)
    assert not [name for name in payload(wheel) if name.endswith((".h", ".cmake", "/tool"))]
    assert site.install(wheel).execute("import plain._native, plain._version as v; print(v.version)") == "2.5"


@pytest.mark.parametrize(
    ("theirs", "ours"),
    [
        ("minimum-version = '0.10'\nbuild-dir = 'b'\ncmake.build-type = 'Release'", ""),
        ("wheel.py-api = 'cp311'", "python-tag = 'cp311-abi3'"),
        ("wheel.py-api = 'py3'\nwheel.platlib = true", "python-tag = 'py3-none'\npure = false"),
        ("wheel.packages = ['python/a']", "packages = ['python/a']"),
        ("wheel.packages = ['python/a', 'made_by_cmake']", "packages = ['python/a']"),
        (
            "wheel.py-api = 'cp312.cp315t'",
            "python-tag = 'cp312-abi3'\nwhen = [{ if.free-threaded = true, python-tag = 'cp315-abi3.abi3t' }]",
        ),
        ("wheel.py-api = 'cp315t'", "python-tag = 'cp315-abi3t'"),
        ("wheel.py-api = 'py310.py39'", "python-tag = 'py39-none'"),
        ("wheel.py-api = 'py2.py3'", "python-tag = 'py2.py3-none'"),
        ("install.targets = ['install-core']", "cmake.install-targets = ['install-core']"),
        ("messages.after-success = 'hi'\nsdist.cmake = false", ""),
        ("cmake.args = ['-G', 'Ninja']", "cmake.generator = 'Ninja'"),
        (
            "cmake.define.a_b = { env = 'AB', default = 'x' }",
            "options.AB.default = 'x'\ncmake.defines.a_b = '{options.AB}'",
        ),
        (
            "cmake.define.A = { env = 'B' }",
            "options.B.default = ''\nwhen = [{ unless.B = '', cmake.defines.A = '{options.B}' }]",
        ),
        ("wheel.install-dir = 'plain'", "cmake.install-dir = 'plain'"),
        (
            "cmake.build-type = 'DEBUG'\ninstall.strip = true",
            "settings = { build-type = 'Debug', strip = true }",
        ),
        ("wheel.install-dir = '${SKBUILD_DATA_DIR}/a'", "cmake.install-dir = '{data}/a'"),
        ("cmake.build-type = ['Release', 'Debug']", "cmake.extra-build-types = ['Debug']"),
        (
            "generate = [{ path = 'a.h', template = '#define V ${version} $$' }]",
            "generate = [{ path = 'a.h', template = '#define V {project.version} $' }]",
        ),
        ("cmake.args = ['-GNinja', '-DA=1']", "cmake = { generator = 'Ninja', args = ['-DA=1'] }"),
        ("build.targets = ['a']\nbuild.requires = ['b']", "cmake.targets = ['a']\nbuild-requires = ['b']"),
        (
            "cmake.define = { A = true, 'b.c' = ['x', 'y'] }",
            "cmake.defines = { A = true, 'b.c' = ['x', 'y'] }",
        ),
        ("cmake.define.A = { env = 'A' }", "cmake.forward-env = ['A']"),
        ("cmake.define.A = { env = 'B', default = 'OFF' }", "options.A.default = false\nenv.B = 'A'"),
        (
            "wheel.force-include = { 'a.txt' = 'p/b.txt' }",
            "files = [{ from = 'a.txt', to = 'p', rename = 'b.txt' }]",
        ),
        (
            "overrides = [{ if.platform-system = '^darwin', if.platform-machine = 'arm64', cmake.define.A = '1' }]",
            "when = [{ if = { platform = 'macos', arch = 'aarch64' }, cmake.defines.A = '1' }]",
        ),
    ],
)
def test_each_key_becomes_its_equivalent(project, theirs, ours):
    project.write({"python/a/__init__.py": ""})
    data, by_hand = translate(project, theirs)
    expected = parse_toml(ours)
    expected.setdefault("cmake", {})["version"] = ">=3.21"
    assert data["tool"]["wheelset"] == expected
    assert by_hand == ""
    assert data["build-system"] == {"requires": ["wheelset"], "build-backend": "wheelset.backend"}


@pytest.mark.parametrize(
    ("theirs", "words"),
    [
        ("wheel.build-tag = '1'", "wheel.build-tag is not translated"),
        ("env.CFLAGS = '-O1'", "env.CFLAGS is not translated"),
        ("wheel.install-dir = '/null'", "SKBUILD_DATA_DIR"),
        ("sdist.include = ['gone']", "match nothing now: gone"),
        ("generate = [{ path = 'a.h', template = '#define V ${readme}' }]", "generate[0] is not translated"),
        (
            "overrides = [{ if.platform-node = 'a', cmake.args = ['-DA=1'] }]",
            "overrides[0] is not translated",
        ),
        ("overrides = [{ if.env.A = '^1[0-9]', cmake.args = ['-DA=1'] }]", "tests env.A against"),
        ("overrides = [{ if.implementation-name = 'pypy', cmake.args = ['-DA=1'] }]", "applies to CPython"),
    ],
)
def test_nothing_is_dropped_in_silence(project, theirs, words):
    assert words in translate(project, theirs)[1]


def test_a_wrong_type_is_named(project):
    with pytest.raises(WheelsetError, match=r"tool\.scikit-build\.cmake\.args has a value of the wrong type"):
        translate(project, "cmake.args = [1]")


def test_a_version_from_git_stays_so_in_a_checkout_and_is_frozen_in_an_sdist(project):
    arguments = (
        "metadata.version.provider = 'scikit_build_core.metadata.setuptools_scm'",
        "dynamic = ['version']",
    )
    project.commit()
    data, _ = translate(project, *arguments)
    assert data["tool"]["wheelset"]["version"] == {"git": True}
    assert {"git": {"commit": True, "tags": True}} in data["tool"]["uv"]["cache-keys"]
    data, by_hand = translate(project.write({"PKG-INFO": "Name: plain\nVersion: 4.2\n"}), *arguments)
    assert data["project"] == {"name": "plain", "version": "4.2"}
    assert "now 4.2" in by_hand


def test_cache_keys_join_those_that_exist(project):
    project.write({"a/x.pyx": "", "build/y.c": "", "env/pyvenv.cfg": "", "env/z.h": ""})
    data, _ = translate(project, "[tool.uv]\ncache-keys = [{ env = 'A' }, { file = 'pyproject.toml' }]")
    assert data["tool"]["uv"]["cache-keys"] == [
        {"env": "A"},
        {"file": "pyproject.toml"},
        {"file": "a/**/*.{c,cc,cpp,cu,cuh,h,hpp,pyx}"},
    ]


@pytest.mark.parametrize("suffix", ["C", "sycl", "f90", "inl", "ipp", "cmake"])
def test_cache_keys_watch_every_kind_of_native_file(project, suffix):
    project.write({f"native/x.{suffix}": ""})
    data, _ = translate(project, "")
    glob = data["tool"]["uv"]["cache-keys"][-1]["file"]
    assert suffix in glob.removeprefix("native/**/*.{").removesuffix("}").split(",")


def test_a_package_in_a_namespace_and_a_wheel_of_metadata_alone_are_kept(project):
    text = HEAD.replace("plain", "space.plain") + 'version = "1"\n[tool.scikit-build]\nwheel.cmake = false\n'
    project.write({"pyproject.toml": text}).run("init", "--yes")
    assert payload(project.build()) == []
    project.write({"pyproject.toml": text, "src/space/plain/__init__.py": ""}).run("init", "--yes")
    assert payload(project.build()) == ["space/plain/__init__.py"]


@pytest.mark.parametrize(
    ("table", "words"),
    [
        ("overrides = [{ cmake.args = [] }]", "needs an `if` table"),
        ("overrides = [{ if.platform-system = '(' }]", "is not a regular expression"),
        ("overrides = [{ if.python-version = 'new' }]", "is not a range of versions"),
        ("overrides = [{ if.config-setting.'a.b' = true }]", "is not declared"),
        (
            "overrides = [{ if.from-sdist = true, inherit.cmake.args = 'x', cmake.args = [] }]",
            'which is not "none"',
        ),
        ("overrides = [{ if.env.A = true, cmake.define = 1 }]", "has a value of the wrong type"),
        ("overrides = 1", "has a value of the wrong type"),
        ("sdist.include = 'a'", "has a value of the wrong type"),
    ],
)
def test_a_faulty_table_is_refused(project, table, words):
    with pytest.raises(WheelsetError, match=words):
        translate(project, table)


def test_a_version_in_several_groups_follows_its_file(project):
    table = """[tool.scikit-build.metadata.version]
provider = "scikit_build_core.metadata.regex"
input = "v.h"
regex = '(?s)[(]BIG (\\d+).*SMALL (?P<b>\\d+)'
result = "{0}.{b}"
"""
    project.write({"v.h": "(BIG 3\nSMALL 4", "plain/__init__.py": ""})
    project.write({"pyproject.toml": f"{HEAD}dynamic = ['version']\n{table}"}).run("init", "--yes")
    assert plan(project.write({"v.h": "(BIG 3\nSMALL 5"})).version == "3.5"


def test_a_readme_and_templated_requirements_are_kept(project):
    table = """wheel.cmake = false
metadata.readme.provider = "scikit_build_core.metadata.fancy_pypi_readme"
[tool.scikit-build.metadata.optional-dependencies]
provider = "scikit_build_core.metadata.template"
result = { gpu = ["{project[name]}-gpu=={project[version]}"] }
[tool.hatch.metadata.hooks.fancy-pypi-readme]
content-type = "text/x-rst"
fragments = [{ path = "doc.rst" }]
"""
    fields = 'version = "1.0"\ndynamic = ["readme", "optional-dependencies"]\n[tool.scikit-build]\n'
    project.write(
        {"doc.rst": "All about it", "plain/__init__.py": "", "pyproject.toml": HEAD + fields + table}
    )
    project.run("init", "--yes")
    project.edit("pyproject.toml", 'version = "1.0"', 'version = "1.1"')
    found = metadata(project.build())
    assert found["Requires-Dist"] == 'plain-gpu==1.1; extra == "gpu"'
    assert "All about it" in found.get_payload()
