"""Projects on disk."""

import json
import re
import shutil
import sys
import textwrap

from support import ROOT
from support.commands import run, source_env, wheelset, written

BUILD_SYSTEM = '[build-system]\nrequires = ["wheelset"]\nbuild-backend = "wheelset.backend"\n'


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


def unpack(archive, folder):
    folder.mkdir(parents=True, exist_ok=True)
    run("tar", "xzf", archive, "-C", folder)
    return Project(folder / archive.name.removesuffix(".tar.gz"))
