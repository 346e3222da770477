"""Validation, settings, options and the merging of blocks."""

import codecs

import pytest

from wheelset.config.overrides import Invocation
from wheelset.host.errors import WheelsetError
from wheelset.resolve.load import load_spec


def resolve(project, flags=None, settings=None, **env):
    return load_spec(project.root, Invocation(flags or {}, settings or {}, env))


def failure(project, *arguments, **env):
    with pytest.raises(WheelsetError) as caught:
        resolve(project, *arguments, **env)
    return str(caught.value)


def options(spec):
    return {name: option.value for name, option in spec.merged.options.items()}


OPTIONS = """
[tool.wheelset.options]
USE_X = { default = false }
USE_Y = { default = "auto" }
BLAS = { default = "OpenBLAS", choices = ["OpenBLAS", "MKL"] }
"""


def test_all_mistakes_are_reported_together_with_path_and_nearest_spelling(project):
    project.configure("""
        pakages = ["a"]
        exclude = "tests"
        max-size = "large"
        cmake = { instal = false }
        [tool.wheelset.variants.cu13]
        optoins = {}
        [[tool.wheelset.extensions]]
        uses = ["troch"]
        [tool.wheel_set]
    """)
    message = failure(project)
    assert 'unknown key tool.wheelset.variants.cu13.optoins\nhint: did you mean "options"?' in message
    for words in (
        '"packages"?',
        'exclude must be a list, not a string\nhint: write ["tests"]',
        "max-size must be a size",
        '"install"?',
        '"torch"?',
        'extensions[0] needs "name"',
        "[tool.wheel_set] is not read",
    ):
        assert words in message


@pytest.mark.parametrize(
    ("tool", "words"),
    [
        ('scripts = { a = "b:c" }', 'write dynamic = ["scripts"]'),
        ('[[tool.wheelset.when]]\nif = { platfrom = "linux" }', '"platform"?'),
        ('[[tool.wheelset.when]]\nif = { platform = "win" }', '"windows"?'),
        ('[[tool.wheelset.when]]\nif = { variant = "gpu" }', 'cannot be "gpu"'),
        ('[[tool.wheelset.when]]\nexclude = ["a"]', "has no condition"),
        (
            OPTIONS + "[[tool.wheelset.when]]\nif = { USE_Y = true }\ncmake.defines.A = 1",
            "cannot change cmake",
        ),
        (
            OPTIONS + "[tool.wheelset.variants.a]\noptions = { USE_Z = true }",
            '"USE_Z", which is neither a setting nor an option',
        ),
        ("options = { use_x = { default = true } }", "rename it to USE_X"),
        ('env = { X = "precompield" }', '"precompiled"?'),
        ('build-type = "Debug"', "[tool.wheelset.settings]"),
        ("jobs = 2", "unknown key tool.wheelset.jobs; did you mean tool.wheelset.settings.jobs?"),
        ('files = { from = "a", to = "b" }', "double brackets"),
        ('files = [{ from = "a", to = "../b" }]', "must stay inside the wheel"),
        ("variants = { a.default = true, b.default = true }", "keep default = true on one"),
        ("a = ", "not valid TOML"),
    ],
)
def test_a_mistake_comes_with_its_remedy(project, tool, words):
    assert words in failure(project.configure(tool))


@pytest.mark.parametrize(
    ("words", "value"),
    [
        ("1 true t yes y on enable enabled found", True),
        ("0 false f no n off disable disabled notfound none null nil undefined n/a ", False),
    ],
)
def test_every_spelling_of_a_switch(project, words, value):
    project.configure(OPTIONS)
    for word in words.split(" "):
        assert options(resolve(project, USE_Y=f" {word.title()} "))["USE_Y"] is value


def test_any_other_word_is_an_error(project):
    project.configure(OPTIONS)
    message = failure(project, {}, {"USE_Z": "1", "jobs": "many"}, USE_X="flase", BLAS="mlk")
    for words in (
        'USE_X is "flase", which is neither true nor false\nhint: did you mean "false"?',
        '"MKL"?',
        "unknown setting or option: -C USE_Z",
        "not a whole number",
    ):
        assert words in message


def test_a_mistyped_variable_is_a_warning(project, capsys):
    assert resolve(project.configure(), WHEELSET_JBOS="4").settings.jobs is None
    assert 'did you mean "WHEELSET_JOBS"?' in capsys.readouterr().err


def test_the_order_of_strength(project):
    project.configure('settings = { jobs = 1 }\nenv = { MY_JOBS = "jobs" }')
    assert resolve(project).settings.jobs == 1
    assert resolve(project, MY_JOBS="2").settings.jobs == 2
    assert resolve(project, MY_JOBS="2", WHEELSET_JOBS="3").settings.jobs == 3
    assert resolve(project, {}, {"jobs": "4"}, WHEELSET_JOBS="3").settings.jobs == 4
    assert resolve(project, {"jobs": "5"}, {"jobs": "4"}).settings.jobs == 5


def test_options_come_from_config_settings_then_variables_then_cmake_args(project):
    project.configure(OPTIONS)
    chosen = resolve(project, {}, {"BLAS": "mkl"}, BLAS="OpenBLAS", CMAKE_ARGS="-DUSE_X:BOOL=ON")
    assert options(chosen) == {"USE_X": True, "USE_Y": "auto", "BLAS": "MKL"}


def test_known_variables(project):
    project.configure("""
        [tool.wheelset.env]
        DEBUG = { build-type = "Debug" }
        CFLAGS = "CXXFLAGS"
        MY_VERSION = { version = "{value}", local = "none" }
    """)
    assert resolve(project, DEBUG="0").settings.build_type == "Release"
    chosen = resolve(project, DEBUG="yes", CFLAGS="-a", MY_VERSION="2.0")
    assert chosen.settings.given() == {"build-type": "Debug", "version": "2.0", "local": "none"}
    assert chosen.target.env["CXXFLAGS"] == "-a"
    assert resolve(project, CFLAGS="-a", CXXFLAGS="-b").target.env["CXXFLAGS"] == "-b"


def test_lists_append_tables_merge_and_extensions_merge_by_name(project):
    project.configure("""
        exclude = ["a"]
        local = "top"
        cmake.defines = { A = 1, B = 1 }
        extensions = [{ name = "demo._x", sources = ["a.c"], flags.c = ["-O1"] }]
        [tool.wheelset.variants.v]
        default = true
        local = "variant"
        cmake.defines.B = 2
        packages = ["other"]
        [[tool.wheelset.when]]
        if = { variant = ["v"] }
        unless = { nightly = true, build-type = "Debug" }
        exclude = ["b"]
        local = "block"
        extensions = [{ name = "demo._x", sources = ["b.c"], flags.c = ["-g"] }]
    """)
    config = resolve(project).config
    assert (config.exclude, config.local, config.cmake.defines) == (["a", "b"], "block", {"A": 1, "B": 2})
    assert config.packages == {"demo": "demo", "other": "other"}
    assert [(item.sources, item.flags.c) for item in config.extensions] == [(["a.c", "b.c"], ["-O1", "-g"])]
    assert resolve(project, {"build-type": "debug"}).config.local == "variant"


def test_a_block_sets_options_unless_the_user_has(project):
    project.configure(OPTIONS + '[[tool.wheelset.when]]\nif = { USE_X = true }\noptions = { BLAS = "MKL" }')
    assert options(resolve(project, USE_X="1"))["BLAS"] == "MKL"
    assert options(resolve(project, USE_X="1", BLAS="OpenBLAS"))["BLAS"] == "OpenBLAS"


def test_a_block_cannot_change_what_an_earlier_one_tested(project):
    project.configure(
        OPTIONS
        + '[[tool.wheelset.when]]\nif.BLAS = "MKL"\n[[tool.wheelset.when]]\nif.USE_X = false\noptions.BLAS = "MKL"'
    )
    assert "move this block above" in failure(project)


def test_a_variant_can_bring_settings(project):
    project.configure(
        '[tool.wheelset.variants.dbg]\nsettings.build-type = "Debug"\n[[tool.wheelset.when]]\nif.build-type = "Debug"\nlocal = "d"'
    )
    assert resolve(project, {"variant": "dbg"}).config.local == "d"


@pytest.mark.parametrize(
    ("mark", "encoding"),
    [
        (codecs.BOM_UTF8, "utf-8"),
        (codecs.BOM_UTF16_LE, "utf-16-le"),
        (codecs.BOM_UTF16_BE, "utf-16-be"),
        (b"", "utf-16-le"),
        (b"", "utf-32"),
    ],
)
def test_pyproject_as_windows_saves_it(project, mark, encoding):
    path = project.configure('exclude = ["é"]') / "pyproject.toml"
    path.write_bytes(mark + path.read_text(encoding="utf-8").replace("\n", "\r\n").encode(encoding))
    assert resolve(project).config.exclude == ["é"]


def test_another_encoding_is_named_with_its_line(project):
    path = project.configure('exclude = ["é"]') / "pyproject.toml"
    path.write_bytes(path.read_text(encoding="utf-8").encode("cp1252"))
    assert "pyproject.toml:10 is not valid UTF-8" in failure(project)
