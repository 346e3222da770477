"""Virtual environments to install into."""

import sys
import textwrap

from support.commands import run
from wheelset.target import Target


class Site:
    """A new virtual environment, without pip."""

    def __init__(self, root, python=sys.executable):
        run(python, "-m", "venv", "--without-pip", root)
        self.root = root
        self.python = root / "bin/python"
        self.bin = root / "bin"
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
        for distribution in Target.probe(None, {}).installed.closure(distributions):
            top_level = {path.partition("/")[0] for path in distribution.files}
            for name in top_level - {"..", "__pycache__"}:
                link = self.packages / name
                if not link.exists() and not name.endswith(".pth"):
                    link.symlink_to(distribution.site / name)
        return self

    def execute(self, code, status=0, env=None):
        """What the code prints; its errors, if it must fail."""
        env = {"PYTHONPATH": None, **(env or {})}
        result = run(self.python, "-c", textwrap.dedent(code), cwd=self.root, env=env, status=status)
        if status != 0:
            return result.stderr
        return result.stdout.strip()
