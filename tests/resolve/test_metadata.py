"""Core metadata, versions and requirements."""

import codecs

import pytest
from packaging.metadata import Metadata
from packaging.requirements import Requirement
from support.commands import run
from support.projects import Project
from support.wheels import member, metadata, names, requires

from wheelset.config.overrides import Invocation
from wheelset.host.errors import WheelsetError
from wheelset.produce.run import Build
from wheelset.resolve.load import start

DYNAMIC = 'version = "1.0"\ndynamic = ["dependencies", "optional-dependencies"]'


def plan(project, settings=None, **env):
    import os

    return Build(
        start(project.root, Invocation({}, settings or {}, {"PATH": os.environ["PATH"], **env}))
    ).plan


def failure(project, settings=None, **env):
    with pytest.raises(WheelsetError) as caught:
        plan(project, settings, **env)
    return str(caught.value)


def required(project, files, tool='requirements = ["r.txt"]', **env):
    return plan(project.write(files).configure(tool, DYNAMIC), **env).main.requirements


def test_a_full_project_table(project):
    project.write({"README.md": "# Démo\n", "LICENSE": "terms\n", "third/NOTICE": "notice\n"}).configure(
        'dependencies = ["b"]\nscripts = { more = "demo:more" }\nlicense-files = ["third/*"]',
        """
        version = "1.0"
        description = "A demo"
        readme = "README.md"
        license = "mit"
        license-files = ["LICENSE"]
        dependencies = ["a>=1"]
        scripts = { demo = "demo:main" }
        entry-points.plugins = { one = "demo.one" }
        dynamic = ["dependencies", "scripts", "license-files", "import-names"]
        """,
    )
    wheel = project.build()
    parsed = Metadata.from_email(member(wheel, "/METADATA"))
    assert (parsed.metadata_version, parsed.license_expression, parsed.import_names) == (
        "2.5",
        "MIT",
        ["demo"],
    )
    assert (parsed.description, list(map(str, parsed.requires_dist))) == ("# Démo\n", ["a>=1", "b"])
    assert parsed.license_files == ["LICENSE", "third/NOTICE"] and not parsed.dynamic
    assert member(wheel, ".dist-info/licenses/third/NOTICE") == b"notice\n"
    assert (
        member(wheel, "entry_points.txt")
        == b"[console_scripts]\ndemo = demo:main\nmore = demo:more\n\n[plugins]\none = demo.one\n"
    )
    run("twine", "check", "--strict", wheel, project.build("--sdist"))


def test_the_metadata_version_is_the_lowest_that_suffices(project):
    assert metadata(project.write({"LICENSE": "x"}).configure().build())["Metadata-Version"] == "2.1"


def test_names_and_versions_are_normalised_in_every_file_and_folder(project):
    project.write({"run.sh": "x"}).configure(
        'files = [{ from = "run.sh", to = "{scripts}" }]', 'version = "1.02"', name="My.Lib-GPU"
    )
    wheel = project.build()
    assert wheel.name == "my_lib_gpu-1.2-py3-none-any.whl"
    assert {name.partition("/")[0] for name in names(wheel)} == {
        "my_lib_gpu",
        "my_lib_gpu-1.2.data",
        "my_lib_gpu-1.2.dist-info",
    }
    assert project.build("--sdist").name == "my_lib_gpu-1.2.tar.gz"


@pytest.mark.parametrize(
    ("table", "words"),
    [
        ('version = "one"', "not a version"),
        ('dynamic = ["version"]', "has no version"),
        ('version = "1"\ndependancies = []', '"dependencies"?'),
        ('version = "1"\ndependencies = ["a b c"]', "project.dependencies"),
        ('version = "1"\nreadme = "NOPE.md"', "cannot read NOPE.md"),
        ('version = "1"\nlicense = "Do-What-You-Like"', "SPDX"),
        ('version = "1"\ndynamic = ["authors"]', "cannot supply"),
        ('version = "1"\ndescription = "a\\nRequires-Dist: b"', "several lines"),
        ('version = "1"\nscripts = { a = "no-colon" }', "package.module:function"),
        ('version = "1"\nrequires-python = "<3"', "needs Python <3"),
    ],
)
def test_bad_project_tables(project, table, words):
    assert words in failure(project.configure("", table))


@pytest.mark.parametrize(
    ("name", "text", "regex"),
    [
        ("v.txt", " v1.2.3\n\n", ""),
        ("v.py", "import missing\n__version__: str = '1.2.3'\n", ""),
        ("v.h", '#define V "1.2.3"\n', "regex = '^#define V \"(?P<value>.*)\"$'"),
    ],
)
def test_versions_from_files(project, name, text, regex):
    project.write({name: text}).configure(
        f'[tool.wheelset.version]\nfile = "{name}"\n{regex}', 'dynamic = ["version"]'
    )
    assert plan(project).version == "1.2.3"


def test_a_version_in_three_macros(project):
    tool = "version.file = 'v.h'\nversion.regex = '(?s)MAJOR (?P<major>.).*MINOR (?P<minor>.).*PATCH (?P<patch>.)'"
    project.write({"v.h": "#define MAJOR 1\n#define MINOR 2\n#define PATCH 3\n"}).configure(
        tool, 'dynamic = ["version"]'
    )
    assert plan(project).version == "1.2.3"


def test_a_computed_version_is_refused_not_guessed(project):
    project.write({"v.py": "__version__ = '1'\n__version__ = compute()\n"}).configure(
        'version.file = "v.py"', 'dynamic = ["version"]'
    )
    assert "never run" in failure(project)


def test_versions_from_git(project, tmp_path):
    project.configure("version.git = true", 'dynamic = ["version"]')
    assert "not a git checkout" in failure(project)
    project.commit()
    assert "git tag v0.1.0" in failure(project)
    project.git("tag", "v1.4.0")
    assert plan(project).version == "1.4.0"
    project.commit()
    project.commit()
    assert plan(project).version == "1.4.1.dev2"
    run("git", "clone", "-q", "--depth=1", project.root.as_uri(), tmp_path / "shallow")
    assert "git fetch --unshallow" in failure(Project(tmp_path / "shallow"))


@pytest.mark.parametrize(
    "encode",
    [
        lambda text: codecs.BOM_UTF8 + text.replace("\n", "\r\n").encode(),
        lambda text: text.replace("\n", "\r\n").encode("utf-16"),
    ],
)
def test_files_as_windows_saves_them_give_the_same_wheel(project, encode):
    files = {
        "README.md": "# é\ntext\n",
        "LICENSE": "© a\nb\n",
        "v.txt": "1.0\n",
        "r.txt": "a>=1 \\\n ; os_name == 'nt'\nb\n",
    }
    project.write(files).configure(
        'version.file = "v.txt"\nrequirements = ["r.txt"]',
        'readme = "README.md"\ndynamic = ["version", "dependencies"]',
    )
    clean = project.build().read_bytes()
    project.write({name: encode((project / name).read_text()) for name in [*files, "pyproject.toml"]})
    assert project.build().read_bytes() == clean


class TestRequirementsFiles:
    def test_includes_are_relative_to_the_including_file_and_constraints_only_narrow(self, project):
        files = {
            "r.txt": "--requirement=sub/a.txt\nb>=1\n",
            "sub/a.txt": "-rdeep/b.txt\n--constraint ../c.txt\n",
            "sub/deep/b.txt": "A_a\n",
            "c.txt": "a-a<2\nb!=1.5\nunused==1\n",
        }
        assert required(project, files) == ["A_a<2", "b!=1.5,>=1"]

    def test_a_constraint_with_a_marker_narrows_only_there(self, project):
        assert required(project, {"r.txt": "a\n-c c.txt\n", "c.txt": "a<2; os_name == 'nt'\n"}) == [
            "a",
            'a<2; os_name == "nt"',
        ]

    def test_a_constraint_reaches_a_static_dependency(self, project):
        project.write({"r.txt": "-c c.txt\n", "c.txt": "a<2\n"}).configure(
            'requirements = ["r.txt"]', DYNAMIC + '\ndependencies = ["a"]'
        )
        assert plan(project).main.requirements == ["a", "a<2"]

    def test_everything_that_is_not_a_requirement_stays_out(self, project, capsys):
        text = "# use -i https://x\n--extra-index-url https://u:secret@h/s\n--pre\na==1 \\\n  --hash=sha256:00  # why\nb==${B_VERSION}\n"
        assert required(project, {"r.txt": text}, B_VERSION="2") == ["a==1", "b==2"]
        notes = capsys.readouterr().err
        assert "r.txt:2: --extra-index-url is for installers" in notes and "secret" not in notes

    def test_urls(self, project, capsys):
        files = {"r.txt": "-e git+https://example.org/a.git@v1#egg=a\n"}
        assert required(project, files) == ["a @ git+https://example.org/a.git@v1"]
        assert "PyPI refuses" in capsys.readouterr().err
        assert required(project, files, 'requirements = ["r.txt"]\nurl-requirements = "name"') == ["a"]

    @pytest.mark.parametrize(
        ("text", "words"),
        [
            ("a\n\nb >= = 1\n", "r.txt:3"),
            ("git+https://example.org/a.git@v1\n", "r.txt:1: this URL does not say which"),
            ("-r r.txt\n", "r.txt -> r.txt"),
            ("-r gone.txt\n", "r.txt:1 includes gone.txt"),
            ("-e .\n", "local path"),
            ("--indx-url x\n", '"--index-url"?'),
            ("a==${UNSET}\n", "not set"),
            ("a @ https://${TOKEN}@example.org/a.zip\n", "credentials would be published"),
        ],
    )
    def test_bad_lines(self, project, text, words):
        message = failure(
            project.write({"r.txt": text}).configure('requirements = ["r.txt"]', DYNAMIC), TOKEN="hunter2"
        )
        assert words in message and "hunter2" not in message

    def test_markers_keep_their_meaning_under_an_extra(self, project):
        (line,) = required(
            project,
            {"r.txt": "a; os_name == 'nt' or os_name == 'java'\n"},
            'extras-requirements.Dev_Tools = ["r.txt"]',
        )
        marker = Requirement(line).marker
        cases = [("nt", "dev-tools"), ("nt", ""), ("posix", "dev-tools")]
        assert [marker.evaluate({"os_name": name, "extra": extra}) for name, extra in cases] == [
            True,
            False,
            False,
        ]


def test_platform_conditions_become_markers(project):
    tool = """
        options.GPU = { default = false }
        [[tool.wheelset.when]]
        if = { platform = "linux", arch = "x86_64" }
        options.GPU = true
        [[tool.wheelset.when]]
        if = { GPU = true }
        dependencies = ["indirect"]
        [[tool.wheelset.when]]
        if = { platform = ["windows", "macos"] }
        dependencies = ["desktop; python_version >= '3' or os_name == 'java'"]
        [[tool.wheelset.when]]
        unless = { platform = "windows", arch = "aarch64" }
        dependencies = ["rest"]
    """
    requirements = list(map(Requirement, required(project, {}, tool)))

    def on(system, machine):
        return sorted(
            item.name
            for item in requirements
            if item.marker.evaluate({"sys_platform": system, "platform_machine": machine})
        )

    assert on("linux", "x86_64") == ["indirect", "rest"]
    assert on("linux", "aarch64") == []
    assert on("win32", "AMD64") == on("darwin", "arm64") == ["desktop"]
    assert on("darwin", "x86_64") == ["desktop", "rest"]
    assert on("freebsd14", "riscv64") == ["rest"]
    assert plan(project, {"target": "win_amd64"}).main.dist_info == plan(project).main.dist_info


@pytest.mark.parametrize(
    ("kind", "bound"),
    [("exact", "==2.5.1"), ("local", "==2.5.1+cpu"), ("minor", "==2.5.*"), ("minimum", ">=2.5.1")],
)
def test_pins(project, tmp_path, monkeypatch, kind, bound):
    Project(tmp_path / "site").write({"dep-2.5.1+cpu.dist-info/METADATA": "Name: dep\nVersion: 2.5.1+cpu\n"})
    monkeypatch.syspath_prepend(tmp_path / "site")
    assert required(project, {}, f'pins.dep = "{kind}"') == [f"dep{bound}"]
    assert "being built against dep 2.5.1" in failure(
        project.configure(f'pins.dep = "{kind}"\ndependencies = ["dep<2"]', DYNAMIC)
    )


def test_build_info_holds_any_text(project, site):
    value = "a \"b\" 'c' \\ $d ;#[é]\nnext"
    project.configure('build-info = "demo/info.py"\noptions.NOTE = { default = "" }')
    commit = project.commit()
    site.install(project.build(env={"NOTE": value}))
    printed = site.execute(
        "from demo.info import *; from demo.info import __version__; print(ascii([name, version, __version__, commit, variant, options, toolkits, pins]))"
    )
    assert printed == ascii(["demo", "1.0", "1.0", commit, None, {"NOTE": value}, {}, {}])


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
