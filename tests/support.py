"""What the tests share: projects on disk, real commands, and environments to install into."""

import hashlib
import importlib.util
import json
import os
import re
import shutil
import subprocess
import sys
import textwrap
import zipfile
from email.parser import Parser
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parent.parent
DOWNLOADS = ROOT / "build" / "downloads"
BUILD_SYSTEM = '[build-system]\nrequires = ["wheelset"]\nbuild-backend = "wheelset.backend"\n'
# Two ranks on this machine, talking over loopback alone.
MPIRUN = [
    "mpirun",
    "-n",
    "2",
    "--oversubscribe",
    "--mca",
    "btl",
    "self,tcp",
    "--mca",
    "btl_tcp_if_include",
    "lo",
    "--mca",
    "oob_tcp_if_include",
    "lo",
]
MPI_ENV = {"OMPI_ALLOW_RUN_AS_ROOT": "1", "OMPI_ALLOW_RUN_AS_ROOT_CONFIRM": "1", "OMPI_MCA_pml": "ob1"}


def missing(reason):
    """A missing tool skips a test, except in CI, which must run everything."""
    if os.environ.get("CI"):
        pytest.fail(reason)
    pytest.skip(reason)


def need(*programs):
    for program in programs:
        if not shutil.which(program):
            missing(f"{program} is not installed")


def need_module(*modules):
    for module in modules:
        if not importlib.util.find_spec(module):
            missing(f"{module} is not installed")


def need_python(version):
    from wheelset.host.errors import WheelsetError
    from wheelset.target.environments import find_python

    try:
        return find_python(version, os.environ)
    except WheelsetError:
        missing(f"Python {version} is not installed")


def run(*command, cwd=None, env=None, status=0, **more):
    """Run a program and check its exit status. In `env`, None removes a variable."""
    merged = {name: str(value) for name, value in {**os.environ, **(env or {})}.items() if value is not None}
    result = subprocess.run(
        list(map(str, command)), cwd=cwd, env=merged, capture_output=True, text=True, errors="replace", **more
    )
    assert status is None or result.returncode == status, (
        f"{command} gave {result.returncode}\n{result.stdout}\n{result.stderr}"
    )
    return result


def source_env(env=None):
    """Makes a child import the wheelset under test, whichever is installed."""
    env = dict(env or {})
    return env | {
        "PYTHONPATH": os.pathsep.join(filter(None, [str(ROOT / "src"), str(env.get("PYTHONPATH") or "")]))
    }


def wheelset(*arguments, cwd=None, env=None, status=0, **more):
    result = run(
        sys.executable, "-m", "wheelset", *arguments, cwd=cwd, env=source_env(env), status=status, **more
    )
    assert "Traceback" not in result.stderr, result.stderr
    return result


def written(result, cwd="."):
    return [Path(cwd, line) for line in result.stdout.splitlines()]


class Project:
    def __init__(self, root):
        self.root = root
        root.mkdir(parents=True, exist_ok=True)

    @classmethod
    def copy(cls, name, root):
        source = next(
            path for path in (ROOT / "tests/projects" / name, ROOT / "examples" / name) if path.is_dir()
        )
        shutil.copytree(
            source, root, symlinks=True, ignore=shutil.ignore_patterns("build", "dist", "out", "__pycache__")
        )
        return cls(root)

    def __truediv__(self, path):
        return self.root / path

    def write(self, files):
        for path, content in files.items():
            (self / path).parent.mkdir(parents=True, exist_ok=True)
            (self / path).write_bytes(
                content if isinstance(content, bytes) else textwrap.dedent(content).lstrip("\n").encode()
            )
        return self

    def configure(self, tool="", project='version = "1.0"', name="demo"):
        """Write a pyproject.toml, and a package if there is none. `tool` starts inside [tool.wheelset]."""
        text = f'{BUILD_SYSTEM}\n[project]\nname = "{name}"\n{textwrap.dedent(project)}\n\n[tool.wheelset]\n{textwrap.dedent(tool)}\n'
        (self / "pyproject.toml").write_text(text, encoding="utf-8")
        package = re.sub(r"[-.]", "_", name).lower()
        if not (self / package).exists() and not (self / "src").exists():
            self.write({f"{package}/__init__.py": ""})
        return self

    def append(self, text, path="pyproject.toml"):
        with (self / path).open("a", encoding="utf-8") as file:
            file.write("\n" + textwrap.dedent(text) + "\n")
        return self

    def edit(self, path, old, new):
        text = (self / path).read_text(encoding="utf-8")
        assert old in text
        (self / path).write_text(text.replace(old, new), encoding="utf-8")
        return self

    def git(self, *arguments):
        identity = [
            "-c",
            "user.name=test",
            "-c",
            "user.email=test@example.org",
            "-c",
            "protocol.file.allow=always",
        ]
        return run("git", *identity, *arguments, cwd=self.root).stdout.strip()

    def commit(self):
        self.git("init", "-q")
        self.git("add", "-A")
        self.git("commit", "-q", "--allow-empty", "-m", "state")
        return self.git("rev-parse", "HEAD")

    def run(self, *arguments, **more):
        return wheelset(*arguments, cwd=self.root, **more)

    def build_all(self, *arguments, **more):
        """Everything that `wheelset build` writes. Its messages are kept in `self.log`."""
        result = self.run("build", *arguments, **more)
        self.log = result.stderr
        return written(result, self.root)

    def build(self, *arguments, **more):
        (path,) = self.build_all(*arguments, **more)
        return path

    def refuse(self, *arguments, status=1, **more):
        """The messages of a build that must fail, and must leave no wheel."""
        before = sorted((self / "dist").glob("*"))
        result = self.run("build", *arguments, status=status, **more)
        assert sorted((self / "dist").glob("*")) == before
        return result.stderr

    def plan(self, *arguments, **more):
        return json.loads(self.run("plan", "--json", *arguments, **more).stdout)

    def call_hook(self, name, *arguments, python=sys.executable, env=None, status=0):
        """Call a hook in a new process, as a frontend does. Returns its value, or its messages if it must fail."""
        code = "import json, sys, wheelset.backend as b; print(json.dumps(getattr(b, sys.argv[1])(*json.loads(sys.argv[2]))))"
        result = run(
            python,
            "-c",
            code,
            name,
            json.dumps(arguments, default=str),
            cwd=self.root,
            env=source_env(env),
            status=status,
        )
        assert "Traceback" not in result.stderr, result.stderr
        self.log = result.stderr
        return json.loads(result.stdout) if status == 0 else result.stderr

    def install_build(self, settings=None, hook="build_wheel", **more):
        """The wheel that `pip install .` would get."""
        return self / "dist" / "hook" / self.call_hook(hook, self / "dist" / "hook", settings, **more)


class Site:
    def __init__(self, root, python=sys.executable):
        run(python, "-m", "venv", "--without-pip", root)
        self.root, self.python, self.bin = root, root / "bin/python", root / "bin"
        (self.packages,) = root.glob("lib/python*/site-packages")

    def pip(self, *arguments, **more):
        return run(sys.executable, "-m", "pip", "--python", self.python, *arguments, **more)

    def uv(self, command, *arguments, **more):
        return run("uv", "pip", command, "--python", self.python, "--no-cache", *arguments, **more)

    def install(self, *wheels):
        self.uv("install", "--no-index", "--no-deps", "--reinstall", *wheels)
        return self

    def share(self, *distributions):
        """Make distributions of the test environment, such as torch, importable here without copying them."""
        from wheelset.target import Target

        for distribution in Target.probe(None, {}).installed.closure(distributions):
            for top in {path.partition("/")[0] for path in distribution.files} - {"..", "__pycache__"}:
                if not (self.packages / top).exists() and not top.endswith(".pth"):
                    (self.packages / top).symlink_to(distribution.site / top)
        return self

    def execute(self, code, status=0, env=None):
        """What the code prints; its errors, if it must fail."""
        result = run(
            self.python,
            "-c",
            textwrap.dedent(code),
            cwd=self.root,
            env={"PYTHONPATH": None, **(env or {})},
            status=status,
        )
        return result.stdout.strip() if status == 0 else result.stderr


def names(wheel):
    with zipfile.ZipFile(wheel) as archive:
        return archive.namelist()


def payload(wheel):
    return sorted(name for name in names(wheel) if ".dist-info/" not in name)


def member(wheel, suffix):
    (name,) = [name for name in names(wheel) if name.endswith(suffix)]
    with zipfile.ZipFile(wheel) as archive:
        return archive.read(name)


def metadata(wheel):
    return Parser().parsestr(member(wheel, ".dist-info/METADATA").decode())


def requires(wheel):
    return metadata(wheel).get_all("Requires-Dist", [])


def raw_members(wheel):
    """Each member's compressed bytes."""
    with zipfile.ZipFile(wheel) as archive, open(wheel, "rb") as file:
        found = {}
        for info in archive.infolist():
            file.seek(info.header_offset + 26)
            sizes = file.read(4)
            file.seek(int.from_bytes(sizes[:2], "little") + int.from_bytes(sizes[2:], "little"), os.SEEK_CUR)
            found[info.filename] = hashlib.sha256(file.read(info.compress_size)).hexdigest()
        return found


def make_wheel(folder, files, name="demo", version="1.0", tag="py3-none-any", headers=""):
    """A wheel as another tool would write it. Files that start as ELF or a script does are executable."""
    import base64

    stem = f"{name}-{version}"
    files = {path: data.encode() if isinstance(data, str) else data for path, data in files.items()}
    files.setdefault(
        f"{stem}.dist-info/METADATA",
        f"Metadata-Version: 2.1\nName: {name}\nVersion: {version}\n{headers}".encode(),
    )
    purelib = str(tag.endswith("any")).lower()
    files.setdefault(
        f"{stem}.dist-info/WHEEL",
        f"Wheel-Version: 1.0\nGenerator: other\nRoot-Is-Purelib: {purelib}\nTag: {tag}\n".encode(),
    )
    digests = {
        path: base64.urlsafe_b64encode(hashlib.sha256(data).digest()).decode().rstrip("=")
        for path, data in files.items()
    }
    rows = [f'"{path}",sha256={digests[path]},{len(data)}\n' for path, data in files.items()]
    files.setdefault(f"{stem}.dist-info/RECORD", "".join([*rows, f"{stem}.dist-info/RECORD,,\n"]).encode())
    folder.mkdir(parents=True, exist_ok=True)
    with zipfile.ZipFile(folder / f"{stem}-{tag}.whl", "w") as archive:
        for path, data in files.items():
            info = zipfile.ZipInfo(path)
            info.external_attr = (0o100755 if data.startswith((b"\x7fELF", b"#!")) else 0o100644) << 16
            archive.writestr(info, data, zipfile.ZIP_DEFLATED, compresslevel=3)
    return folder / f"{stem}-{tag}.whl"


def readelf(wheel, suffix, folder, flags="-dW"):
    path = folder / "readelf-input"
    path.write_bytes(member(wheel, suffix))
    return run("readelf", flags, path).stdout


def run_path(wheel, suffix, folder):
    """The kind and value of a member's run path, as readelf sees it."""
    match = re.search(r"\((RPATH|RUNPATH)\).*\[(.*)\]", readelf(wheel, suffix, folder))
    return match and (match[1], match[2])


def shared_library(path, code, *flags, compiler="gcc"):
    path.parent.mkdir(parents=True, exist_ok=True)
    run(
        compiler,
        "-shared",
        "-fPIC",
        "-x",
        "c",
        "-",
        "-x",
        "none",
        "-o",
        path,
        f"-Wl,-soname,{path.name}",
        *flags,
        input=code,
    )
    return path


def module_source(name, expression="42", before=""):
    """C for an extension module whose `value()` returns an integer expression."""
    return f"""#include <Python.h>
{before}
static PyObject *value(PyObject *self, PyObject *args) {{ return PyLong_FromLong({expression}); }}
static PyMethodDef methods[] = {{{{"value", value, METH_NOARGS, NULL}}, {{NULL, NULL, 0, NULL}}}};
static struct PyModuleDef definition = {{PyModuleDef_HEAD_INIT, "{name}", NULL, 0, methods}};
PyMODINIT_FUNC PyInit_{name}(void) {{ return PyModuleDef_Init(&definition); }}
"""


class CompilerLog:
    """A launcher that notes each compilation."""

    def __init__(self, folder):
        self.program, self._log = folder / "log-launcher", folder / "compilations"
        self.program.write_text(f'#!/bin/sh\nprintf "%s\\n" "$*" >> "{self._log}"\nexec "$@"\n')
        self.program.chmod(0o755)
        self.env = {"WHEELSET_LAUNCHER": self.program}

    def take_lines(self):
        lines = self._log.read_text().splitlines() if self._log.exists() else []
        self._log.unlink(missing_ok=True)
        return lines

    def take(self):
        """The names of the sources compiled since the last call."""
        return sorted(
            Path(match[1]).name for line in self.take_lines() if (match := re.search(r" -c (\S+)", line))
        )


def sdist_from_pypi(requirement, sha256, folder):
    """Download an sdist without running any of it, check its hash, and unpack it."""
    need_module("unearth")
    cache = DOWNLOADS / sha256
    if not any(cache.glob("*.tar.gz")):
        cache.mkdir(parents=True, exist_ok=True)
        run(sys.executable, "-m", "unearth", "--no-binary", "--download", cache, requirement)
    (archive,) = cache.glob("*.tar.gz")
    assert hashlib.sha256(archive.read_bytes()).hexdigest() == sha256
    return unpack(archive, folder)


def unpack(archive, folder):
    folder.mkdir(parents=True, exist_ok=True)
    run("tar", "xzf", archive, "-C", folder)
    return Project(folder / archive.name.removesuffix(".tar.gz"))


def wheel_from_pypi(requirement, *options):
    """A published wheel. `options` are pip's, such as --platform."""
    cache = DOWNLOADS / re.sub(r"\W+", "_", " ".join([requirement, *options]))
    if not any(cache.glob("*.whl")):
        run(
            sys.executable,
            "-m",
            "pip",
            "download",
            "-q",
            "--no-deps",
            "--only-binary=:all:",
            "-d",
            cache,
            *options,
            requirement,
        )
    (wheel,) = cache.glob("*.whl")
    return wheel
