"""Templates in paths, arguments, defines, requirements and stores."""

import json
import sysconfig
import tarfile

import pytest
from support.compiling import module_source
from support.extensions import VALUE, extension
from support.plans import DYNAMIC, failure, plan
from support.projects import unpack
from support.wheels import member, names, requires

VERSIONED = 'dynamic = ["version", "dependencies"]'
WRITE = "import json, sys; json.dump(sys.argv[2:], open(sys.argv[1], 'w'))"


def command(*words):
    return f"commands = [{{ run = {json.dumps(words)} }}]\n"


def test_each_template_has_the_builds_value(project):
    expected = {
        "project.name": "demo-gpu",
        "project.version": "1.2.0.post2+cu12",
        "project.version.public": "1.2.0.post2",
        "project.version.minor": "2",
        "project.version.patch": "0",
        "project.variant": "gpu",
        "project.local": "cu12",
        "options.ON": "1",
        "options.WORD": "a b",
        "python.ext-suffix": sysconfig.get_config_var("EXT_SUFFIX"),
        "cuda.version": "12.8",
        "rocm.minor": "3",
    }
    words = [f"{{{name}}}" for name in [*expected, "project.commit", "project.commit.short"]]
    tool = 'options = { ON = true, WORD = "a b" }\nvariants.gpu = { name = "{project.name}-gpu", local = "cu{cuda.major}" }'
    commit = project.configure(command(*words) + tool, 'version = "1.2.0"').commit()
    settings = {
        "release": "1",
        "variant": "gpu",
        "build-number": "2",
        "cuda-version": "12.8",
        "rocm-version": "6.3",
    }
    assert plan(project, settings).config.commands[0].run == [*expected.values(), commit, commit[:7]]


def test_code_and_values_stay_text(project, site):
    code = ["{a: {b}}", "${version}", "${project.version}", "f'{name} {torch.__version__}'", "{}"]
    value = "\"{build}\" '{project.name}' \\1"
    run = [
        "{python}",
        "-c",
        WRITE,
        "{build}/{project.name}.json",
        *code,
        "{{project.version.major}}",
        "{options.V}",
    ]
    tool = f"""
        options.V = ""
        commands = [{{ run = {json.dumps(run)}, outputs = ["{{build}}/{{project.name}}.json"] }}]
        files = [{{ from = "{{build}}/{{project.name}}.json", to = "{{project.name}}/v{{project.version}}" }}]
    """
    wheel = project.configure(tool).build(env={"V": value})
    assert json.loads(member(wheel, "demo/v1.0/demo.json")) == [*code, "{1}", value]
    assert "warning" not in project.log


@pytest.mark.parametrize(
    ("written", "hint"),
    [
        ("{version}", "{project.version}"),
        ("{commit}", "{project.commit.short}"),
        ("{project.verison}", "{project.version}"),
        ("{ project.name }", "{project.name}"),
        ("{python.ext_suffix}", "{python.ext-suffix}"),
        ("{DEPS}", "{options.DEPS}"),
        ("{options.OTHER}", "declare that option"),
    ],
)
def test_a_near_miss_stays_and_gets_a_warning(project, capsys, written, hint):
    project.configure(f'options.DEPS = "x"\ncmake.defines.V = "{written}"')
    assert plan(project).cmake.defines["V"] == written
    message = capsys.readouterr().err
    assert f"tool.wheelset.cmake.defines holds {written}" in message
    assert hint in message


@pytest.mark.parametrize(
    ("tool", "words"),
    [
        ('options.D = ".."\nfiles = [{ from = "a", to = "{options.D}/x" }]', "must stay inside the wheel"),
        ('options.D = "auto"\ncmake.args = ["{options.D}"]', 'that option is "auto"'),
        ('local = "{project.version}"', "contains the label itself"),
        ('cmake.args = ["{project.commit}"]', "not a git checkout"),
    ],
)
def test_a_template_that_cannot_work_is_explained(project, tool, words):
    assert words in failure(project.configure(tool), {"release": "1"})


def test_an_option_that_cmake_decides_reaches_a_later_template(project):
    lists = "cmake_minimum_required(VERSION 3.21)\nproject(d NONE)\noption(FAST '' ON)\ninstall(FILES a.txt DESTINATION demo)"
    tool = """
        options.FAST = "auto"
        dependencies = ["speed{options.FAST}"]
        generate = [{ path = "demo/about.py", template = "fast = {options.FAST}" }]
    """
    project.write({"CMakeLists.txt": lists, "a.txt": ""}).configure(tool, DYNAMIC)
    folder = project.call_hook("prepare_metadata_for_build_wheel", project.root.parent)
    assert "speed1" in (project.root.parent / folder / "METADATA").read_text()
    assert member(project.install_build(), "about.py") == b"fast = True"


def test_a_value_in_a_macros_string_keeps_its_quotes(project, site):
    value = 'C:\\new "{build}"'
    source = module_source("_m", f"!strcmp(V, {json.dumps(value)})")
    extension(project, {"m.c": source}, """defines.V = '"{options.V}"' """, 'options.V = ""')
    assert site.install(project.build(env={"V": value})).execute(VALUE) == "1"


def test_a_value_that_is_compiled_in_must_be_the_precompiled_wheels(project, site):
    keys = 'defines = { MINOR = "{project.version.minor}", V = "{project.version}", C = "{project.commit}" }'
    extension(project, {"m.c": module_source("_m", "MINOR")}, keys, 'local = "cpu"')
    project.write({".gitignore": "dist\nbuild\n"}).commit()
    wheel = project.build("--version=1.7")
    assert site.install(wheel).execute(VALUE) == "7"
    assert "{project.version} is compiled in" in project.refuse("--precompiled", wheel)
    assert "the label in" in project.refuse("--precompiled", wheel, "--version=1.7", "--local=other")

    wheel = project.build()
    assert site.install(wheel).execute(VALUE) == "0"
    assert project.install_build({"precompiled": str(wheel)}).name.startswith("demo-1.0-")
    project.commit()
    assert "{project.commit} is compiled in" in project.refuse("--precompiled", wheel)


def test_an_sdist_holds_the_files_of_every_variant_and_choice(project, tmp_path):
    tool = """
        options.KIND = { default = "a", choices = ["a", "b"] }
        options.PREFIX = ""
        variants = { cpu.default = true, gpu = {} }
        requirements = ["req/{project.variant}.txt"]
        options.PACKAGE = "lib/demo"
        packages = ["{options.PACKAGE}"]
        files = [
            { from = "kinds/{options.KIND}.txt", to = "demo" },
            { from = "{options.PREFIX}/no-such-folder/**", to = "demo", optional = true },
        ]
        generate = [{ path = "demo/v.py", template-file = "{project.name}.in" }]
        [[tool.wheelset.when]]
        if = { rocm = ">=99" }
        files = [{ from = "rocm{rocm.major}/x.txt", to = "demo" }]
        build-requires = ["kit{rocm.major}"]
    """
    project.configure(tool, DYNAMIC).commit()
    project.write({"lib/demo/__init__.py": ""})
    wanted = {
        "req/cpu.txt": "a",
        "req/gpu.txt": "b",
        "kinds/a.txt": "",
        "kinds/b.txt": "",
        "rocm99/x.txt": "",
        "demo.in": "",
    }
    sdist = project.write({**wanted, "kinds/c.txt": ""}).build("--sdist")
    with tarfile.open(sdist) as archive:
        held = {name.partition("/")[2] for name in archive.getnames()}
    assert held >= set(wanted)
    assert "kinds/c.txt" not in held
    wheel = unpack(sdist, tmp_path / "unpacked").build("--variant=gpu", env={"KIND": "b"})
    assert {"demo/b.txt", "demo/__init__.py"} <= set(names(wheel))
    assert requires(wheel) == ["b"]


def test_a_module_suffix_does_not_draw_untracked_files_into_the_sdist(project):
    project.configure('files = [{ from = "*{python.ext-suffix}", to = "demo" }]').commit()
    with tarfile.open(project.write({"notes.txt": ""}).build("--sdist")) as archive:
        assert "demo-1.0/notes.txt" not in archive.getnames()


def test_files_that_a_python_template_chooses_are_for_that_python(project):
    assert plan(
        project.configure('files = [{ from = "{python.version}/a.py", to = "demo" }]')
    ).differs_by_python


def test_the_hook_that_asks_for_requirements_needs_no_toolkit(project):
    tool = 'build-requires = ["core=={project.version}", "kit{rocm.major}"]\n' + command(
        "x", "{rocm.major}{torch.minor}"
    )
    env = {"PATH": "", "ROCM_HOME": None, "ROCM_PATH": None}
    lines = project.configure(tool).call_hook("get_requires_for_build_wheel", env=env)
    assert "core==1.0" in lines
    assert not any("{" in line for line in lines)
    assert "kit6" in project.call_hook("get_requires_for_build_wheel", {"rocm-version": "6.2"})


@pytest.mark.parametrize("entry", ['"exact-version"', '{ version = "{value}", local = "none" }'])
@pytest.mark.parametrize("given", ["2.9.0", "2.9.0+cu128"])
def test_a_version_from_outside_can_be_exact(project, entry, given):
    tool = f'version.file = "v"\nlocal = "git{{commit}}"\nlocal-suffix = "x"\nenv.BUILD_VERSION = {entry}'
    project.write({"v": "1.0"}).configure(tool, VERSIONED)
    assert plan(project, {"release": "1"}, BUILD_VERSION=given).version == given
    assert plan(project, BUILD_VERSION=given).version == given


def test_a_nightly_run_needs_no_dot_after_its_date(project):
    project.write({"v": "1.0"}).configure('version = { file = "v", nightly = "date+run" }', VERSIONED)
    assert plan(project, {"nightly": "1", "nightly-run": "2021070112"}).version == "1.0.dev20210701012"
