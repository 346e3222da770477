"""Projects on disk."""

import json
import re
import shutil
import sys
import textwrap

from support import ROOT
from support.commands import run, source_env, wheelset, written

BUILD_SYSTEM = '[build-system]\nrequires = ["wheelset"]\nbuild-backend = "wheelset.backend"\n'
_CALL_HOOK = """
import json, sys, wheelset.backend
hook = getattr(wheelset.backend, sys.argv[1])
print(json.dumps(hook(*json.loads(sys.argv[2]))))
"""


class Project:
    """A project's folder. The methods that change it return it, so that calls can be chained."""

    def __init__(self, root):
        self.root = root
        root.mkdir(parents=True, exist_ok=True)

    @classmethod
    def copy(cls, name, root):
        """Copy a project from tests/projects or examples."""
        source = ROOT / "tests/projects" / name
        if not source.is_dir():
            source = ROOT / "examples" / name
        outputs = shutil.ignore_patterns("build", "dist", "out", "__pycache__")
        shutil.copytree(source, root, symlinks=True, ignore=outputs)
        return cls(root)

    def __truediv__(self, path):
        return self.root / path

    def write(self, files):
        """Write bytes as they are, and text without its indentation."""
        for path, content in files.items():
            if isinstance(content, str):
                content = textwrap.dedent(content).lstrip("\n").encode()
            (self / path).parent.mkdir(parents=True, exist_ok=True)
            (self / path).write_bytes(content)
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
        identity = ["-c", "user.name=test", "-c", "user.email=test@example.org"]
        local_submodules = ["-c", "protocol.file.allow=always"]
        return run("git", *identity, *local_submodules, *arguments, cwd=self.root).stdout.strip()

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
        command = [python, "-c", _CALL_HOOK, name, json.dumps(arguments, default=str)]
        result = run(*command, cwd=self.root, env=source_env(env), status=status)
        assert "Traceback" not in result.stderr, result.stderr
        self.log = result.stderr
        if status != 0:
            return result.stderr
        return json.loads(result.stdout)

    def install_build(self, settings=None, hook="build_wheel", **more):
        """The wheel that `pip install .` would get."""
        folder = self / "dist/hook"
        return folder / self.call_hook(hook, folder, settings, **more)


def unpack(archive, folder):
    """The project in an sdist."""
    folder.mkdir(parents=True, exist_ok=True)
    run("tar", "xzf", archive, "-C", folder)
    return Project(folder / archive.name.removesuffix(".tar.gz"))
