"""What goes into a wheel: packages and files rules."""

import sys

import pytest
from support.commands import run
from support.wheels import member, payload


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
        ("nowhere", "points to a file that does not exist"),
        ("link", "is part of a loop"),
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
