"""Core metadata."""

import codecs

import pytest
from packaging.metadata import Metadata
from support.commands import run
from support.plans import failure
from support.wheels import member, metadata, names, requires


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
    if wheels:
        assert not requires(wheels[0])
        assert "scripts" not in field
    else:
        assert "error: " in result.stderr
