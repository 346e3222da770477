"""Virtual environments to install into."""

import sys
import textwrap

from support.commands import run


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
