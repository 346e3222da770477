"""`wheelset init` freezes nothing that a setup.py lets vary."""

import pytest
from support import need, need_module
from support.compiling import module_source
from support.setup_py import MODULE, migrate, moved, script
from support.wheels import requires

from wheelset.commands.init.setuppy.conditions import CELLS, Cell, Flip, merge
from wheelset.commands.init.setuppy.substitutions import Difference, other_version, version_template

WITH_MACROS = (
    "version=VERSION, packages=['demo'], ext_modules=[Extension('demo._m', ['m.c'], define_macros=macros)]"
)


@pytest.fixture(autouse=True)
def _tools():
    need("gcc")
    need_module("setuptools")


def with_macros(code):
    return script(
        WITH_MACROS, "VERSION = '1.2.3'\nmacros = []\n" + "\n".join(line[8:] for line in code.splitlines())
    )


def conditions_of_macros(tool):
    found = {}
    for block in tool["when"]:
        for name in block.get("extensions", [{}])[0].get("defines", ()):
            found.setdefault(name, []).append(
                {word: block[word] for word in ("if", "unless") if word in block}
            )
    return found


def test_macros_follow_the_version(project, site):
    code = """
        major, minor, patch = map(int, VERSION.split("."))
        macros += [("JOINED", VERSION.replace(".", "")), ("SUM", str(major * 10000 + minor * 100 + patch))]
        macros += [("TEXT", f'"v{VERSION}"'), ("OTHER", "1.2.3".partition(".")[2])]
    """
    moved(
        project,
        {"setup.py": with_macros(code), "m.c": module_source("_m", "JOINED + SUM + sizeof TEXT + OTHER")},
    )
    wheel = project.edit("pyproject.toml", 'version = "1.2.3"', 'version = "4.10.0"').build()
    assert site.install(wheel).execute(MODULE) == str(4100 + 41000 + 8 + 2)


def test_a_value_that_follows_the_version_in_no_known_way_stops_the_build(project):
    code = '        macros += [("CHECK", str(sum(VERSION.encode())))]'
    moved(project, {"setup.py": with_macros(code), "m.c": module_source("_m")})
    assert "CHECK" in project.refuse()


@pytest.mark.parametrize("version", ["1.2.3", "71.83.9", "0.10.11", "2.0"])
@pytest.mark.parametrize(
    ("spell", "template"),
    [
        ("lib{0}_{1}".format, "lib{project.version.major}_{project.version.minor}"),
        (lambda *parts: "v" + ".".join(parts) + "-x", "v{project.version}-x"),
    ],
)
def test_a_template_is_found_whatever_the_version_is(version, spell, template):
    other = other_version(version)
    difference = Difference(("cmake", "defines", "A"), spell(*version.split(".")), spell(*other.split(".")))
    assert version_template(difference, version, other) == template


@pytest.mark.slow
def test_questions_about_the_machine_become_conditions(project):
    code = """
        import platform, sys, sysconfig
        from distutils.ccompiler import new_compiler
        from os import name
        tests = {
            "POSIX": name == "posix",
            "MSVC": new_compiler().compiler_type == "msvc",
            "X86": sysconfig.get_platform().endswith(("x86_64", "amd64")),
            "NOT_ARM": platform.machine().lower() not in ("arm64", "aarch64"),
            "APPLE": sys.platform == "darwin" and platform.machine() == "arm64",
            "NEW": sys.version_info >= (3, 15),
            "GIL": not sysconfig.get_config_var("Py_GIL_DISABLED"),
        }
        macros = [(name, "1") for name, holds in tests.items() if holds]
    """
    assert conditions_of_macros(moved(project, {"setup.py": with_macros(code), "m.c": ""})) == {
        "POSIX": [{"if": {"platform": ["linux", "macos"]}}],
        "MSVC": [{"if": {"platform": "windows"}}],
        "X86": [{"if": {"arch": "x86_64"}}],
        "NOT_ARM": [{"unless": {"arch": "aarch64"}}],
        "APPLE": [{"if": {"platform": "macos", "arch": "aarch64"}}],
        "NEW": [{"if": {"python": ">=3.15"}}],
        "GIL": [{"unless": {"free-threaded": True}}],
    }


@pytest.mark.slow
def test_variables_become_options_and_the_shells_own_are_not_listed(project, site):
    code = """
        import os
        everything = dict(os.environ), {**os.environ}
        macros.append(("A", "1" if os.getenv("FAST") else "0"))
        macros.append(("B", "10" if os.environ.get("CHECKS", "ON") == "ON" else "0"))
        macros.append(("C", "100" if os.getenv("KIND") == "large" else "0"))
        macros.append(("D", os.environ["EXTRA"] if "EXTRA" in os.environ else "0"))
    """
    files = {
        "setup.py": with_macros(code),
        "m.c": module_source("_m", "A + B + C + D"),
        "demo/__init__.py": "",
    }
    _, said = migrate(project, files, env={"UNRELATED": "1", "FAST": "yes"})
    assert "by hand" not in said
    assert site.install(project.build()).execute(MODULE) == "10"
    wheel = project.build(env={"FAST": "1", "CHECKS": "OFF", "KIND": "large", "EXTRA": "1000"})
    assert site.install(wheel).execute(MODULE) == "1101"


def test_requirements_that_vary_get_markers(project):
    before = (
        "import sys\nneeds = ['a'] + ['b'] * (sys.platform == 'win32') + ['c'] * (sys.version_info < (3, 11))"
    )
    moved(project, {"setup.py": script("version='1.2.3', packages=['demo'], install_requires=needs", before)})
    assert sorted(requires(project.build())) == [
        "a",
        'b; sys_platform == "win32"',
        'c; python_version < "3.11"',
    ]


def test_a_platform_on_which_the_script_fails_is_unfinished_only_there(project):
    before = "import sys\nif sys.platform == 'darwin': import Foundation"
    tool = moved(project, {"setup.py": script("version='1', packages=['demo']", before)})
    (block,) = tool["when"]
    assert block["if"] == {"platform": "macos"}
    assert "Foundation" in block["unfinished"][0]
    project.build()


def test_what_many_extensions_share_is_written_once(project, site):
    extensions = "[Extension(f'demo._{name}', [name + '.c'], define_macros=[('N', '8')]) for name in 'klm']"
    files = {f"{name}.c": module_source(f"_{name}", "N") for name in "klm"}
    tool = moved(
        project, {"setup.py": script(f"version='1', packages=['demo'], ext_modules={extensions}"), **files}
    )
    assert tool["extensions"][:2] == [
        {"name": "*", "defines": {"N": "8"}},
        {"name": "demo._k", "sources": ["k.c"]},
    ]
    assert site.install(project.build()).execute(MODULE) == "8"


def test_what_an_option_adds_to_an_extension_goes_when_another_removes_it():
    plain = {"name": "m", "sources": ["m.c"]}
    host = Cell("linux", "x86_64")
    flips = {
        Flip("PURE", True): {host: {}},
        Flip("FAST", True): {host: {"extensions": [plain | {"defines": {"F": True}}]}},
    }
    assert merge({host: {"extensions": [plain]}}, flips)["when"] == [
        {"unless": {"PURE": True}, "extensions": [plain]},
        {
            "if": {"FAST": True},
            "unless": {"PURE": True},
            "extensions": [{"name": "m", "defines": {"F": True}}],
        },
    ]


def applies(block, cell):
    def matches(name, wanted):
        return getattr(cell, name) in (wanted if isinstance(wanted, list) else [wanted])

    wanted = all(matches(*item) for item in block.get("if", {}).items())
    return wanted and not any(matches(*item) for item in block.get("unless", {}).items())


def test_any_set_of_platforms_and_architectures_gets_conditions_that_hold_exactly_there():
    for number in range(2 ** len(CELLS)):
        chosen = [cell for index, cell in enumerate(CELLS) if number >> index & 1]
        tool = merge({cell: {"exclude": ["x"] * (cell in chosen)} for cell in CELLS}, {})
        for cell in CELLS:
            blocks = [block for block in (tool, *tool.get("when", ())) if applies(block, cell)]
            assert sum(len(block.get("exclude", ())) for block in blocks) == (cell in chosen)
