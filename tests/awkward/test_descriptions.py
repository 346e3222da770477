"""Awkward configurations, versions and requirements."""

import pytest
from packaging.requirements import Requirement
from support import make_wheel, member, metadata, requires, run, unpack

DYNAMIC = 'version = "1.0"\ndynamic = ["dependencies", "optional-dependencies"]'


@pytest.mark.parametrize(
    ("tool", "words"),
    [
        ("build_info = 'demo/i.py'", '"build-info"'),
        ("max-size = 1.5", "not a float"),
        ("version = 2027-01-05", "must be a table"),
        ("options.USE_X = { default = false, choices = ['a'] }", "cannot be"),
        ("when = [{ if = { platform = 'win32' }, exclude = ['x'] }]", "windows"),
        ("exclude\u00a0= []", "no-break space"),
        ("exclude = [\u201cx\u201d]", "left double quotation mark"),
    ],
)
def test_mistakes(project, tool, words):
    assert (
        words in project.configure(tool).run("build", status=None).stderr and not (project / "dist").exists()
    )


@pytest.mark.parametrize(
    "field",
    [
        'description = "a\\nRequires-Dist: b"',
        'keywords = ["a\\nRequires-Dist: b"]',
        'urls = { "a\\nRequires-Dist" = "b" }',
        'authors = [{ name = "a\\nRequires-Dist: b" }]',
        'scripts = { "a\\nb" = "demo:c" }',
    ],
)
def test_a_line_break_never_starts_a_field(project, field):
    result = project.configure("", f'version = "1"\n{field}').run("build", status=None)
    wheels = list(project.root.glob("dist/*.whl"))
    assert ("error: " in result.stderr) if not wheels else not requires(wheels[0]) and "scripts" not in field


@pytest.mark.parametrize("encoding", ["utf-16", "utf-8-sig"])
def test_an_sdist_of_windows_files_builds_the_same_wheel(project, tmp_path, encoding):
    project.configure(
        'version.file = "v.txt"\nrequirements = ["r.txt"]', 'dynamic = ["version", "dependencies"]'
    )
    files = {
        "v.txt": "1.0\n",
        "r.txt": "-r more/r.txt\n",
        "more/r.txt": "six\n",
        "pyproject.toml": (project / "pyproject.toml").read_text(),
    }
    project.write({path: text.replace("\n", "\r\n").encode(encoding) for path, text in files.items()})
    wheel = project.build()
    assert (
        requires(wheel) == ["six"]
        and unpack(project.build("--sdist"), tmp_path / "sdist").build().read_bytes() == wheel.read_bytes()
    )


class TestSdistVersions:
    @pytest.fixture
    def sdist(self, project, tmp_path):
        project.configure('version.git = true\nlocal = "git{commit}"', 'dynamic = ["version"]').commit()
        project.git("tag", "v1.0")
        return unpack(project.build("--sdist"), tmp_path / "vendored")

    def test_inside_another_repository_with_other_tags(self, sdist):
        sdist.commit()
        sdist.git("tag", "v9.0")
        assert sdist.install_build().name == "demo-1.0-py3-none-any.whl"

    def test_with_nightly_variables_left_in_the_shell(self, sdist):
        wheel = sdist.install_build(env={"WHEELSET_NIGHTLY": "1", "WHEELSET_BUILD_NUMBER": "3"})
        assert wheel.name == "demo-1.0-py3-none-any.whl" and "is ignored" in sdist.log


@pytest.mark.parametrize("change", ["commit", "file"])
def test_the_version_is_bound_when_its_source_moves_between_the_hooks(project, tmp_path, change):
    project.write({"v": "1.0"}).configure(
        "version.git = true" if change == "commit" else 'version.file = "v"', 'dynamic = ["version"]'
    ).commit()
    project.git("tag", "v1.0")
    folder = project.call_hook("prepare_metadata_for_build_wheel", tmp_path)
    project.write({"v": "2.0"}).commit()
    assert project.call_hook("build_wheel", tmp_path, None, tmp_path / folder).startswith("demo-1.0-")


@pytest.mark.parametrize("tag", ["nightly", "build-7-of-x"])
def test_a_tag_that_is_no_version_gives_none(project, tag):
    project.configure("version.git = true", 'dynamic = ["version"]').commit()
    project.git("tag", tag)
    assert "tag" in project.refuse()


def test_a_worktree_has_its_repositorys_tags(project, tmp_path):
    project.configure("version.git = true", 'dynamic = ["version"]').commit()
    project.git("tag", "release/v2.1")
    project.git("worktree", "add", "-q", tmp_path / "tree")
    assert project.build(tmp_path / "tree").name.startswith("demo-2.1-")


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
