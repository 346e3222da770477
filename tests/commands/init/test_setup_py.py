"""`wheelset init` beside a setup.py."""

import sys
import time
from importlib.metadata import distribution
from pathlib import Path

import pytest
from support import need, need_module
from support.commands import run
from support.compiling import module_source
from support.setup_py import migrate, script
from support.wheels import member, metadata, names, payload, requires

SETUP = """
    import os, re
    from setuptools import Extension, find_packages, setup
    from setuptools.command.build_py import build_py

    HERE = os.path.dirname(os.path.abspath(__file__))
    os.environ.copy()

    class Stamp(build_py):
        def run(self):
            os.environ.get("DEMO_LATE")
            super().run()

    setup(
        name="demo",
        version=re.search(r'"(.*)"', open("native/include/demo.h").read())[1],
        description="A demo",
        long_description=open("README.md").read(),
        long_description_content_type="text/markdown",
        author="The demo team",
        author_email="team@example.org",
        license="MIT",
        license_files=["LICENSE", "native/TERMS"],
        keywords="one,two",
        python_requires=">=3.9",
        install_requires=open("requirements.txt").read().splitlines(),
        extras_require={"fast": ["b>=2"], "fast:os_name == 'nt'": ["c"]},
        entry_points={"console_scripts": ["demo = demo:main"], "demo.plugins": "a = demo.sub"},
        package_dir={"": "src", "demo.far": "elsewhere"},
        packages=[*find_packages("src", exclude=["demo.tests"]), "demo.far"],
        py_modules=["single"],
        package_data={"demo": ["data/*.json"]},
        scripts=["bin/demo-sh"],
        data_files=[("share/demo", ["native/TERMS"])],
        headers=["native/include/demo.h"],
        ext_modules=[Extension(
            "demo._fast",
            [os.path.join(HERE, "native/fast.c"), "native/more.cpp"],
            include_dirs=[os.path.join(HERE, "native/include")],
            define_macros=[("BASE", os.getenv("DEMO_" + "BASE", "40")), ("ONE", None), ("WORD", '"ab"')],
            libraries=["m"],
            extra_compile_args=["-DTWO=2"],
        )],
        cmdclass={"build_py": Stamp},
    )
"""
FILES = {
    "setup.py": SETUP,
    "README.md": "# Demo\n\nMore.\n",
    "LICENSE": "terms",
    "requirements.txt": "a>=1\n",
    ".gitignore": "made.json\n",
    "bin/demo-sh": "#!/bin/sh\necho shell\n",
    "native/TERMS": "other terms",
    "native/include/demo.h": '#define DEMO_VERSION "1.2.3"\n',
    "native/fast.c": module_source(
        "_fast", "BASE + ONE + more() + sizeof WORD", '#include "demo.h"\nint more(void);'
    ),
    "native/more.cpp": 'extern "C" int more() { return TWO; }',
    "src/single.py": "",
    "src/demo/__init__.py": "def main():\n    from ._fast import value\n    print(value())\n",
    "src/demo/sub/__init__.py": "",
    "src/demo/tests/__init__.py": "",
    "src/demo/notes.txt": "",
    "src/demo/data/kept.json": "",
    "src/demo/data/made.json": "",
    "src/demo/sub/[draft].json": "",
    "elsewhere/__init__.py": "",
}


@pytest.fixture(autouse=True)
def _setuptools():
    need_module("setuptools")


def snapshot(project):
    return {path: path.is_file() and path.read_bytes() for path in project.root.rglob("*")}


def test_the_wheel_has_what_setuptools_gave_it(project, site, tmp_path):
    need("gcc", "g++")
    before = snapshot(project.write(FILES))
    data, by_hand = migrate(project, {})
    assert snapshot(project).keys() - before.keys() == {project / "pyproject.toml"}
    assert by_hand.count("by hand") == 1
    assert "DEMO_LATE" in by_hand
    assert data["tool"]["wheelset"]["options"] == {"DEMO_BASE": {"default": "40"}}
    assert data["tool"]["wheelset"]["requirements"] == ["requirements.txt"]
    new = project.build()

    (project / "pyproject.toml").rename(tmp_path / "pyproject.toml")
    # setuptools refuses absolute paths among the sources of a wheel's egg-info.
    project.edit("setup.py", 'os.path.join(HERE, "native/fast.c")', '"native/fast.c"')
    run(sys.executable, "-m", "build", "-wnx", "-o", tmp_path / "old", cwd=project.root)
    (old,) = (tmp_path / "old").glob("*.whl")
    assert payload(new) == payload(old)
    assert sorted(requires(new)) == sorted(requires(old))
    assert {name for name in names(old) if "/licenses/" in name} <= set(names(new))
    assert member(new, "entry_points.txt").split() == member(old, "entry_points.txt").split()
    for field in ("Version", "Summary", "Keywords", "Requires-Python", "Description-Content-Type"):
        assert metadata(new)[field] == metadata(old)[field]
    site.install(new)
    assert run(site.bin / "demo").stdout == "46\n"
    assert run(site.bin / "demo-sh").stdout == "shell\n"

    (tmp_path / "pyproject.toml").rename(project / "pyproject.toml")
    assert project.edit("native/include/demo.h", "1.2.3", "1.3").build().name.startswith("demo-1.3-")


def test_a_project_table_keeps_its_values_and_comments(project):
    text = """
        [build-system]
        requires = [
            "setuptools",
            "packaging",  # for setup.py
        ]
        build-backend = "setuptools.build_meta"

        [project]
        name = "demo"  # short
        description = "static"
        dynamic = ["version", "scripts"]

        [project.urls]
        Home = "https://example.org"

        [tool.uv.sources]
        a = { path = "a" }
    """
    setup = script("version='2', description='ignored', entry_points={'console_scripts': ['d=demo:m']}")
    data, _ = migrate(project, {"pyproject.toml": text, "setup.py": setup, "demo/__init__.py": ""})
    assert data["build-system"]["requires"] == ["wheelset", "packaging"]
    assert data["project"] == {
        "name": "demo",
        "description": "static",
        "version": "2",
        "scripts": {"d": "demo:m"},
        "urls": {"Home": "https://example.org"},
    }
    assert data["tool"]["uv"].keys() == {"sources", "cache-keys"}
    assert data["tool"]["wheelset"] == {"packages": ["demo"]}
    assert all(words in (project / "pyproject.toml").read_text() for words in ("# for setup.py", "# short"))


def test_a_setup_cfg_without_a_setup_py_is_translated(project):
    cfg = "[metadata]\nname = demo\nversion = attr: demo.__version__\n[options]\npackages = find:\n"
    data, _ = migrate(project, {"setup.cfg": cfg, "demo/__init__.py": "__version__ = '3.1'\n"})
    assert data["tool"]["wheelset"] == {"packages": ["demo"], "version": {"file": "demo/__init__.py"}}


def test_cythonize_keeps_its_directives_and_numpy_becomes_uses(project, site):
    need_module("Cython", "numpy")
    setup = script(
        "version='1', packages=['demo'], ext_modules=cythonize([Extension('*', ['demo/*.pyx'], "
        "include_dirs=[numpy.get_include()])], compiler_directives={'cdivision': True})",
        "import numpy\nfrom Cython.Build import cythonize",
    )
    files = {
        "setup.py": setup,
        "demo/__init__.py": "",
        "demo/div.pyx": "def div(int a, int b): return a // b",
    }
    (extension,) = migrate(project, files)[0]["tool"]["wheelset"]["extensions"]
    assert (extension["sources"], extension["uses"]) == (["demo/div.pyx"], ["numpy"])
    wheel = project.build(env={"CFLAGS": "-O0"})
    assert site.install(wheel).execute("from demo.div import div; print(div(-7, 2))") == "-3"


@pytest.mark.slow
def test_torch_extensions_need_no_toolkit(project):
    need_module("torch")
    setup = script(
        "version='1', install_requires=['torch==' + torch.__version__], cmdclass={'build_ext': BuildExtension}, "
        "ext_modules=[CppExtension('a', ['a.cpp'], extra_compile_args=['-fopenmp']), CUDAExtension('b', "
        "['a.cpp', 'b.cu'], extra_compile_args={'cxx': ['-O2'], 'nvcc': ['-lineinfo']})]",
        "import torch\nfrom torch.utils.cpp_extension import BuildExtension, CppExtension, CUDAExtension",
    )
    files = {"setup.py": setup, "a.cpp": "", "b.cu": "", "idle.cu": ""}
    data, by_hand = migrate(project, files, env={"TORCH_CUDA_ARCH_LIST": "8.0;9.0a", "CUDA_HOME": None})
    tool = data["tool"]["wheelset"]
    optional = [extension for block in tool.get("when", ()) for extension in block["extensions"]]
    has_cuda = any(Path(distribution("torch").locate_file("torch/lib")).glob("*torch_cuda*"))
    assert bool(optional) == (not has_cuda) == ("only with USE_CUDA=1" in by_hand)
    assert tool["extensions"] + optional == [
        {"name": "a", "sources": ["a.cpp"], "uses": ["torch", "openmp"]},
        {
            "name": "b",
            "sources": ["a.cpp", "b.cu"],
            "uses": ["torch"],
            "flags": {"cxx": ["-O2"], "cuda": ["-lineinfo"]},
            "cuda-archs": ["8.0", "9.0a"],
        },
    ]
    assert (data["project"]["dependencies"], data["project"]["dynamic"]) == ([], ["dependencies"])
    assert "No extension compiles idle.cu" in by_hand
    assert "custom command" not in by_hand


def test_what_setup_py_writes_stays_in_the_copy(project):
    setup = script("version='1', packages=['demo']", "open('link/__init__.py', 'w').write('made = True')")
    project.write({"demo/__init__.py": "", "CMakeLists.txt": ""})
    (project / "link").symlink_to(project / "demo")
    data, _ = migrate(project, {"setup.py": setup})
    assert [path.read_text() for path in (project / "demo").iterdir()] == [""]
    assert data["tool"]["wheelset"]["cmake"] is False
    assert member(project.build(), "demo/__init__.py") == b"made = True"


def test_a_python_script_gets_the_installers_interpreter(project, site):
    files = {"setup.py": script("version='1', scripts=['tool']")}
    migrate(project, files | {"tool": "#!/usr/bin/env python\nimport sys; print(sys.prefix)\n"})
    wheel = project.build()
    assert run(site.install(wheel).bin / "tool").stdout == f"{site.root}\n"


@pytest.mark.parametrize(
    ("code", "words"),
    [
        ("x = 1\n1 / 0", ('project/setup.py", line 2', "ZeroDivisionError", "failed with status 1")),
        ("def (", ("SyntaxError",)),
        ("import not_installed_here", ("install what provides not_installed_here",)),
        ("import sys; sys.exit('needs CUDA')", ("failed with status 1", "needs CUDA")),
        ("import sys; sys.exit(0)", ("without calling setup()",)),
        ("print('nothing to do')", ("without calling setup()", "nothing to do")),
        ("import os; os.kill(os.getpid(), 9)", ("killed by signal 9",)),
        ("input('go on?')", ("EOFError",)),
        ("import os, shutil; shutil.rmtree(os.getcwd()); raise SystemExit(3)", ("status 3",)),
        ("from setuptools import setup; setup(version='1')", ("no name",)),
        (script("packages=['gone']"), ("'gone' does not exist",)),
        (script("ext_modules=[Extension('a-b', ['a.c'])]"), ("import name", "nothing was written")),
    ],
)
def test_a_bad_setup_py_leaves_the_project_as_it_was(project, tmp_path, code, words):
    before = snapshot(project.write({"setup.py": code, "pyproject.toml": "# mine\n"}))
    (tmp_path / "tmp").mkdir()
    log = project.run("init", "--yes", status=1, env={"TMPDIR": tmp_path / "tmp"}).stderr
    assert all(word in log for word in (*words, "hint:")), log
    assert snapshot(project) == before
    assert not list((tmp_path / "tmp").iterdir())


def is_running(pid):
    try:
        return Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[0] != "Z"
    except OSError:
        return False


@pytest.mark.skipif(sys.platform != "linux", reason="reads /proc")
def test_a_hanging_setup_py_is_stopped_with_its_children(project, tmp_path):
    code = f"""
        import signal, subprocess, time
        signal.signal(signal.SIGTERM, signal.SIG_IGN)
        children = [subprocess.Popen(["sleep", "60"], start_new_session=new) for new in (False, True)]
        with open({str(tmp_path / "pids")!r}, "w") as file:
            print(*(child.pid for child in children), file=file)
        print("downloading")
        time.sleep(60)
    """
    before = snapshot(project.write({"setup.py": code}))
    log = project.run("init", "--yes", "--timeout", "4", status=1, timeout=40).stderr
    assert all(words in log for words in ("did not finish in 4 seconds", "downloading", "--timeout"))
    pids = (tmp_path / "pids").read_text().split()
    deadline = time.monotonic() + 5
    while any(map(is_running, pids)) and time.monotonic() < deadline:
        time.sleep(0.05)
    assert len(pids) == 2
    assert not any(map(is_running, pids))
    assert snapshot(project) == before


def test_it_asks_before_running_and_before_writing(project, tmp_path):
    project.write({"setup.py": script("version='1'", f"open({str(tmp_path / 'ran')!r}, 'w')")})
    assert "setup.py will be run" in project.run("init", "--dry-run", input="n\n", status=1).stderr
    assert not (tmp_path / "ran").exists()
    assert '+name = "demo"' in project.run("init", input="y\nn\n", status=1).stdout
    assert (tmp_path / "ran").exists()
    assert not (project / "pyproject.toml").exists()


def test_a_git_version_and_licence_files_survive_a_licence_that_is_not_spdx(project, site):
    arguments = "packages=['demo'], license='Ours', license_files=['legal/TERMS'], "
    setup = script(
        arguments + "use_scm_version={'write_to': 'demo/_v.py'}, setup_requires=['setuptools_scm']"
    )
    project.write({"setup.py": setup, "demo/__init__.py": "", "legal/TERMS": "terms"}).commit()
    project.git("tag", "v4.5")
    data, by_hand = migrate(project, {})
    assert data["build-system"]["requires"] == ["wheelset"]
    assert "git add pyproject.toml" in by_hand
    project.git("add", "pyproject.toml")
    wheel = project.build()
    assert member(wheel, ".dist-info/licenses/legal/TERMS") == b"terms"
    assert site.install(wheel).execute("import demo._v; print(demo._v.version)") == "4.5"
