"""What an `after` command can import."""

from support import need_module
from support.compiling import module_source, shared_library
from support.extensions import extension
from support.wheels import member, payload

INIT = """
    import ctypes, importlib.metadata, pathlib
    from . import _info, installed, made, _loader
    from ._m import value
    VERSION = importlib.metadata.version("demo")
    PICKED = ctypes.CDLL(str(pathlib.Path(__file__).resolve().parent / "lib/libpicked.so")).picked()
"""
LISTS = """
    cmake_minimum_required(VERSION 3.21)
    project(demo NONE)
    install(FILES installed.py DESTINATION demo)
"""
WRITE = """
    import demo, pathlib
    pathlib.Path(demo.__file__).with_name("seen.txt").write_text(str(demo.WORD))
"""


def test_it_imports_the_files_of_every_producer_and_leaves_the_checkout_clean(project, tmp_path):
    below = shared_library(tmp_path / "libs/libbelow.so", "int below(void) { return 5; }")
    shared_library(
        below.with_name("libpicked.so"), "int below(void); int picked(void) { return below(); }", below
    )
    tool = f"""
build-info = "demo/_info.py"
libraries.loader = "demo._loader"
files = [{{ from = "{below.parent}/*.so", to = "demo/lib" }}, {{ from = "{{build}}/seen.txt", to = "demo" }}]
[[tool.wheelset.commands]]
run = ["sh", "-c", "echo N = 3 > demo/made.py"]
outputs = ["demo/made.py"]
[[tool.wheelset.commands]]
stage = "after"
run = ["{{python}}", "-c", "import demo as d; print(d.value(), d.PICKED, d.made.N, d.VERSION, file=open('{{build}}/seen.txt', 'w'))"]
"""
    project.write({"demo/__init__.py": INIT, "CMakeLists.txt": LISTS, "installed.py": ""})
    extension(
        project.write({".gitignore": "made.py\ndist\n"}), {"m.c": module_source("_m")}, tool=tool
    ).commit()
    assert member(project.build(), "seen.txt") == b"42 5 3 1.0\n"
    assert project.git("status", "--porcelain") == ""


def test_stubgen_describes_a_package_with_its_extension(project):
    need_module("mypy")
    tool = """
files = [{ from = "{build}/stubs/demo/*.pyi", to = "demo" }]
commands = [{ stage = "after", run = ["stubgen", "-p", "demo", "-o", "{build}/stubs"] }]
"""
    project.write({"demo/__init__.py": "from ._m import value\n"})
    wheel = extension(project, {"m.c": module_source("_m")}, tool=tool).build()
    assert b"def value(" in member(wheel, "_m.pyi")


def test_what_it_writes_beside_a_module_is_packed_and_follows_the_package(project):
    tool = """
        [[tool.wheelset.commands]]
        stage = "after"
        run = ["{python}", "-m", "demo.write"]
        inputs = ["demo/write.py"]
        outputs = ["{build}/done"]
        env.DONE = "{build}/done"
    """
    script = WRITE + "    import os\n    open(os.environ['DONE'], 'w').close()\n"
    files = {
        "demo/__init__.py": "from .word import WORD\n",
        "demo/word.py": "WORD = 1\n",
        "demo/write.py": script,
    }
    project.write(files).configure('exclude = ["write.py"]\n' + tool)
    assert member(project.build(), "seen.txt") == b"1"
    assert member(project.build(), "seen.txt") == b"1"
    assert "running" not in project.log
    assert member(project.edit("demo/word.py", "1", "2").build(), "seen.txt") == b"2"
    assert not (project / "demo/seen.txt").exists()
    assert "demo/seen.txt" not in payload(project.configure().build())


def test_a_declared_output_that_is_written_beside_a_module_reaches_the_sources(project):
    tool = 'commands = [{ stage = "after", run = ["{python}", "write.py"], outputs = ["demo/seen.txt"] }]'
    project.write({"demo/__init__.py": "WORD = 1\n", "write.py": WRITE}).configure(tool)
    assert member(project.build(), "seen.txt") == (project / "demo/seen.txt").read_bytes() == b"1"


def test_a_generator_in_the_package_finds_the_project_and_imports_what_it_has_just_written(project):
    generator = """
        import pathlib
        here = pathlib.Path(__file__).parent
        text = (here.parent.parent / "data/number").read_text() + (here / "tail.in").read_text()
        pathlib.Path("src/demo/made.py").write_text(f"N = {text}")
        from . import made
        (here.parent.parent / "report.txt").write_text(str(made.N))
    """
    files = {
        "src/demo/__init__.py": "",
        "src/demo/gen.py": generator,
        "src/demo/tail.in": "0",
        "data/number": "1",
    }
    tool = """
        exclude = ["*.in"]
        commands = [{ stage = "after", run = ["{python}", "-m", "demo.gen"] }]
    """
    project.write(files).configure(tool).build()
    assert (project / "report.txt").read_text() == "10"
    wheel = project.write({"data/number": "2"}).build()
    assert (project / "report.txt").read_text() == "20"
    assert payload(wheel) == ["demo/__init__.py", "demo/gen.py", "demo/made.py"]
