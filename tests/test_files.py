"""What goes into a wheel and an sdist: packages, files rules and commands."""

import os
import sys
import tarfile
import zipfile

import pytest
from support import Project, member, payload, run, unpack


def in_sdist(path):
    with tarfile.open(path) as archive:
        return sorted(name.partition("/")[2] for name in archive.getnames())


@pytest.mark.parametrize(
    "source", ["src/demo/__init__.py", "demo/__init__.py", "python/demo/__init__.py", "src/demo.py"]
)
def test_the_default_package(project, source):
    project.configure().write({source: "found"})
    if not source.startswith("demo"):
        (project / "demo/__init__.py").unlink()
    assert member(project.build(), source.removeprefix("src/").removeprefix("python/")) == b"found"


def test_odd_names_and_modes_survive_in_the_c_locale(project, site):
    odd = ["a, b.py", "é.txt", "한글/x y.py", "[1].txt", 'q"$;#.txt']
    project.configure().write(
        {f"demo/{name}": name for name in odd} | {"demo/helper": "#!/bin/sh\necho ran\n"}
    )
    (project / "demo/helper").chmod(0o700)
    wheel = project.build(env={"LC_ALL": "C"})
    run(sys.executable, "-m", "installer", "--validate-record", "all", "--prefix", site.root, wheel)
    assert [(site.packages / "demo" / name).read_text() for name in odd] == odd
    assert run(site.packages / "demo/helper").stdout == "ran\n"


@pytest.mark.parametrize("tracked", [True, False], ids=["git", "no git"])
def test_nothing_is_left_out_in_silence(project, tracked):
    project.configure('exclude = ["**/tests/**"]').write(
        {".gitignore": "*_gen.py\n", "demo/a_gen.py": "", "demo/tests/t.py": "", "demo/__pycache__/x.pyc": ""}
    )
    if tracked:
        project.commit()
    project.write({"demo/untracked.py": ""})
    assert payload(project.build()) == ["demo/__init__.py", "demo/untracked.py"]
    assert "demo/a_gen.py" in project.log
    skipped = {item["path"]: item["reason"] for item in project.plan()["builds"][0]["skipped"]}
    assert skipped["demo/a_gen.py"] == "ignored by git" and "exclude" in skipped["demo/tests/t.py"]
    project.append('files = [{ from = "demo/a_gen.py", to = "demo" }]')
    assert "demo/a_gen.py" in payload(project.build()) and "left out" not in project.log


@pytest.mark.parametrize(
    ("tool", "words"),
    [
        ('packages = ["dmeo"]', 'did you mean "demo"?'),
        ("packages = []", "would hold no file"),
        ('files = [{ from = "out/*.so", to = "demo" }]', "matches nothing"),
        ('require = [{ pattern = "demo/_core.*", hint = "run the script" }]', "hint: run the script"),
        ('commands = [{ run = ["no-such-program"] }]', "cannot run no-such-program"),
        ('commands = [{ run = ["true"], outputs = ["x"] }]', 'did not make its output "x"'),
        ('commands = [{ run = ["true"], inputs = ["x"] }]', "matches no file"),
        ('commands = [{ run = ["sh", "-c", "echo why; exit 3"] }]', "why\nerror:"),
        (
            'files = [{ from = "pyproject.toml", to = "demo", rename = "__init__.py" }]',
            "two different sources",
        ),
        ("max-size = 100", "Its largest files"),
    ],
)
def test_a_rule_that_fails(project, tool, words):
    assert words in project.configure(tool).refuse()


def test_files_keep_their_shape_below_the_first_wildcard(project):
    project.write(
        {"out/a/x.dat": "", "out/b/c/y.dat": "", "out/z.txt": "", "tree/t/u": "", "run": "", "h.h": ""}
    ).configure("""
        files = [
            { from = "out/**/*.dat", to = "demo/data" },
            { from = "tree", to = "{data}/share" },
            { from = "run", to = "{scripts}" },
            { from = "h.h", to = "{headers}" },
            { from = "absent/*", to = "demo", optional = true },
        ]
    """)
    expected = [
        "demo-1.0.data/data/share/t/u",
        "demo-1.0.data/headers/h.h",
        "demo-1.0.data/scripts/run",
        "demo/__init__.py",
        "demo/data/a/x.dat",
        "demo/data/b/c/y.dat",
    ]
    assert payload(project.build()) == expected


@pytest.mark.parametrize(
    ("target", "words"),
    [
        ("nowhere", "leads nowhere"),
        ("link", "loops"),
        (".", "leads back"),
        ("../../outside", "leads out of the project"),
    ],
)
def test_bad_links(project, tmp_path, target, words):
    (tmp_path / "outside").write_text("x")
    (project.configure() / "demo/link").symlink_to(target)
    assert words in project.refuse()


def test_a_files_rule_may_name_a_link_that_leaves_the_project(project, tmp_path):
    (tmp_path / "outside").write_text("x")
    (project.configure('files = [{ from = "link", to = "demo" }]') / "link").symlink_to("../outside")
    assert member(project.build(), "demo/link") == b"x"


class TestCommands:
    @pytest.fixture
    def generator(self, project):
        return project.write(
            {
                ".gitignore": "made.txt\n",
                "in.txt": "one",
                "Makefile": "demo/made.txt: in.txt\n\techo $$(cat in.txt) $(MODE) > $@\n",
            }
        ).configure("""
            options.MODE = { default = "a" }
            commands = [{ run = ["make", "-s"], inputs = ["in.txt", "Makefile"], outputs = ["demo/made.txt"] }]
        """)

    def test_outputs_are_packed_and_not_made_twice(self, generator):
        assert member(generator.build(), "made.txt") == b"one a\n"
        generator.build()
        assert "running" not in generator.log

    def test_an_option_or_an_edit_with_an_old_date_is_seen_although_make_would_miss_it(self, generator):
        generator.build()
        assert member(generator.build("-C", "MODE=b"), "made.txt") == b"one b\n"
        os.utime(generator.write({"in.txt": "two"}) / "in.txt", (1, 1))
        assert member(generator.build("-C", "MODE=b"), "made.txt") == b"two b\n"

    def test_stages_and_placeholders(self, project):
        project.configure("""
            files = [{ from = "{build}/order.txt", to = "demo" }]
            [[tool.wheelset.commands]]
            stage = "after"
            run = ["{python}", "-c", "open('order.txt', 'a').write('second')"]
            cwd = "{build}"
            [[tool.wheelset.commands]]
            run = ["sh", "-c", 'printf "$WORD" > "$0"', "{build}/order.txt"]
            env.WORD = "first "
        """)
        assert member(project.build(), "order.txt") == b"first second"


class TestSdist:
    def test_it_is_complete_and_reproducible(self, project, tmp_path):
        library = Project(tmp_path / "library").write({"lib.c": ""})
        library.commit()
        project.write(
            {
                ".gitignore": "secret\nreq/\n",
                "secret": "",
                "req/a.txt": "-r b.txt\n",
                "req/b.txt": "b\n",
                "gpu.md": "",
                "skip.txt": "",
            }
        ).configure(
            'sdist.exclude = ["skip.txt"]\n[tool.wheelset.variants.gpu]\nrequirements = ["req/a.txt"]\nreadme = "gpu.md"',
            'version = "1.0"\ndynamic = ["dependencies", "readme", "classifiers"]',
        )
        project.commit()
        project.git("submodule", "add", "-q", library.root, "third")
        project.write({"demo/new.py": "", "notes.txt": ""})
        sdist = project.build("--sdist")
        expected = [
            ".gitignore",
            ".gitmodules",
            "PKG-INFO",
            "demo/__init__.py",
            "demo/new.py",
            "gpu.md",
            "pyproject.toml",
            "req/a.txt",
            "req/b.txt",
            "third/lib.c",
            "wheelset-sdist.json",
        ]
        assert in_sdist(sdist) == expected
        first = sdist.read_bytes()
        os.utime(project / "gpu.md", (5, 5))
        assert project.build("--sdist", umask=0o077).read_bytes() == first
        info = (unpack(sdist, tmp_path) / "PKG-INFO").read_text()
        assert (
            "Metadata-Version: 2.2" in info
            and "Dynamic: Requires-Dist" in info
            and "Dynamic: Description" in info
        )
        assert "Dynamic: Classifier" not in info and "Dynamic: Version" not in info

    def test_an_empty_submodule_is_an_error(self, project, tmp_path):
        library = Project(tmp_path / "library").write({"lib.c": ""})
        library.commit()
        project.configure().commit()
        project.git("submodule", "add", "-q", library.root, "third")
        project.commit()
        project.git("submodule", "deinit", "-f", "third")
        assert "git submodule update --init" in project.refuse("--sdist")

    def test_without_git_it_holds_what_is_not_ignored_and_none_of_our_own_output(self, project):
        project.configure().write(
            {".gitignore": "*.log\n", "a.log": "", "docs/.gitignore": "!keep.log\n", "docs/keep.log": ""}
        ).build()
        assert in_sdist(project.build("--sdist")) == [
            ".gitignore",
            "PKG-INFO",
            "demo/__init__.py",
            "docs/.gitignore",
            "docs/keep.log",
            "pyproject.toml",
            "wheelset-sdist.json",
        ]

    def test_it_builds_the_same_wheel_without_git(self, copy_of, tmp_path):
        plain = (
            copy_of("plain")
            .edit("pyproject.toml", 'version = "1.0"\n', "")
            .edit("pyproject.toml", '"scripts"', '"version"')
        )
        plain.append('[tool.wheelset]\nversion.git = true\nbuild-info = "plain/info.py"').commit()
        plain.git("tag", "2.0")
        unpacked = unpack(plain.build("--sdist"), tmp_path / "somewhere" / "much deeper")
        assert unpacked.build(umask=0o077).read_bytes() == plain.build().read_bytes()


def test_source_date_epoch_dates_every_member(project):
    with zipfile.ZipFile(project.configure().build(env={"SOURCE_DATE_EPOCH": 1800000000})) as archive:
        assert {info.date_time for info in archive.infolist()} == {(2027, 1, 15, 8, 0, 0)}
