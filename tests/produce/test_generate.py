"""Generated files: `generate` and `build-info`."""

import ast
import json

import pytest
from support.commands import written
from support.compiling import module_source
from support.editable import develop, with_wheelset
from support.extensions import extension
from support.plans import failure
from support.wheels import member

FROM_FILE = 'generate = [{ path = "demo/version.py", template-file = "version.py.in" }]'


def test_any_value_reaches_a_generated_file_as_it_is(project, site):
    value = 'it\'s "{project.name}" \\n\né {x}'
    template = """
        # It's {options.V}
        texts = ["{options.V}", '{options.V}', '''{options.V}''', f"{options.V}", {options.V}]
        parts = ({project.version.major}, {project.version.minor}), {options.ON}, {"a": 1}
        absent = {project.commit}, {project.variant}, {cuda.version}
        is_{project.name} = True
    """
    tool = """
        options = { V = "", ON = false }
        generate = [
            { path = "demo/version.py", template-file = "version.py.in" },
            { path = "demo/about.json", template = '{"v": "{options.V}"}' },
        ]
    """
    wheel = project.write({"version.py.in": template}).configure(tool).build(env={"V": value})
    shown = site.install(wheel).execute(
        "from demo.version import *; print(ascii([texts, parts, absent, is_demo]))"
    )
    assert ast.literal_eval(shown) == [[value] * 5, ((1, 0), False, {"a": 1}), (None, None, None), True]
    assert json.loads(member(wheel, "about.json")) == {"v": value}
    assert "warning" not in project.log


def test_it_replaces_a_leftover_and_is_in_the_plan_and_an_editable_install(project, site):
    project.configure(FROM_FILE).write(
        {"version.py.in": "v = '{project.version}'", "demo/version.py": "v = 'old'"}
    )
    (build,) = project.plan()["builds"]
    assert [file["from"] for file in build["files"] if file["path"] == "demo/version.py"] == [
        "tool.wheelset.generate"
    ]
    env = with_wheelset(site)
    develop(project, site, "--rebuild")
    assert site.execute("import demo.version as m; print(m.v)") == "1.0"
    project.write({"version.py.in": "v = '{project.name}'"})
    assert site.execute("import demo.version as m; print(m.v)", env=env) == "demo"
    assert (project / "demo/version.py").read_text() == "v = 'old'"


def test_it_is_never_taken_from_a_precompiled_wheel(project):
    extension(project, {"m.c": module_source("_m")}, tool=FROM_FILE)
    wheel = project.write({"version.py.in": "v = '{project.version}'"}).build()
    project.write({"version.py.in": "w = '{project.version}'"})
    assert member(project.build("--precompiled", wheel, "--version=2.0"), "version.py") == b"w = '2.0'"


@pytest.mark.parametrize(
    ("keys", "words"),
    [
        ('path = "a.py"', 'needs either "template" or "template-file"'),
        ('path = "a.py", template = "", template-file = "a"', "needs either"),
        ('path = "../a.py", template = ""', "must stay inside the wheel"),
        ('path = "demo/", template = ""', "is a folder"),
    ],
)
def test_a_malformed_table_is_explained(project, keys, words):
    assert words in failure(project.configure(f"generate = [{{ {keys} }}]"))


def test_a_broken_template_stops_the_build_before_it_compiles(project):
    extension(project, {"m.c": "#error compiled"}, tool=FROM_FILE)
    assert "version.py.in" in project.refuse()
    message = project.write({"version.py.in": "v = ${version}"}).refuse()
    assert "demo/version.py is not valid Python" in message
    assert "did you mean {project.version}?" in message


def test_build_info_has_the_names_of_setuptools_scm_and_edit_keeps_them_true(project, site):
    commit = project.configure('build-info = "demo/_version.py"').commit()
    wheel = project.build("--version=1.2.0rc1.dev3+cpu")
    code = "from demo import _version as v; print([v.__version_tuple__, v.version_tuple, v.__commit_id__, v.commit_id])"
    assert site.install(wheel).execute(code) == str(
        [(1, 2, 0, "rc1", "dev3", "cpu")] * 2 + [f"g{commit[:9]}"] * 2
    )
    (edited,) = written(project.run("edit", wheel, "--local=none", "-o", "edited"), project.root)
    assert site.install(edited).execute(code).count("(1, 2, 0, 'rc1', 'dev3')") == 2
