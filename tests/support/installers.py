"""A user whose pip and uv know only what a test tells them, and whose requests all end at a proxy on loopback."""

import os
import sys
from urllib.parse import urlsplit

from support import need
from support.commands import run
from support.projects import Project

# pip always reads the system's file, and an empty value in a later file withdraws a key.
_BLANK_PIP = "[global]\nindex-url =\nextra-index-url =\nfind-links =\nno-index =\nproxy =\ncert =\n"


class User:
    def __init__(self, folder, proxy):
        self.proxy = proxy
        self.home = Project(folder).write({".pip/pip.conf": _BLANK_PIP, "system/uv/uv.toml": ""})
        self.root = Project(folder / "work/project").root
        self.env = {
            "PATH": os.environ["PATH"],
            "HOME": str(folder),
            "XDG_CONFIG_DIRS": str(folder / "system"),
            "http_proxy": proxy.url,
            "https_proxy": proxy.url,
            "PIP_RETRIES": "0",
            "UV_HTTP_RETRIES": "0",
            "PIP_DISABLE_PIP_VERSION_CHECK": "1",
            "WHEELSET_CACHE_DIR": str(folder / "cache"),
        }

    def configure(self, settings):
        """A key with a dot is a file below the home folder, and any other is a variable. "~" is that folder."""
        for key, value in settings.items():
            value = str(value).replace("~", str(self.home.root))
            if "." in key:
                self.home.write({key: value})
            else:
                self.env[key] = value
        return self

    @property
    def only_env(self):
        """For `run`, which otherwise passes this process's variables on."""
        return dict.fromkeys(os.environ) | self.env

    def ask(self, tool, name="demo", status=None):
        """Let the real installer look for a project."""
        if tool == "uv":
            need("uv")
            command = ["uv", "pip", "install", "--python", sys.executable, "--no-cache"]
        else:
            command = [sys.executable, "-m", "pip", "install", "--no-cache-dir", "--no-input"]
            # pip passes over any other index without TLS.
            command += [f"--trusted-host={host}.invalid" for host in ("a", "b", "links")]
        return run(*command, "--dry-run", "--no-deps", name, cwd=self.root, env=self.only_env, status=status)

    def hosts_asked(self):
        """Since the last call, in order."""
        hosts = list(dict.fromkeys(urlsplit(target).hostname for target in self.proxy.targets))
        self.proxy.targets.clear()
        return hosts
