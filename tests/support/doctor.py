"""Installs hand-made distributions, and asks `doctor` about them."""

import os
import sysconfig
import zipfile

from support.compiling import module_source, shared_library
from support.wheels import make_wheel
from wheelset.commands.doctor.command import diagnose
from wheelset.commands.doctor.lookup import find_environment

MODULE = "demo/_m" + sysconfig.get_config_var("EXT_SUFFIX")
IMPORT = "import demo._m as m; print(m.value())"


def unpack_into(folder, files, name="demo", version="1.0", headers=""):
    """Install a wheel as an installer does, over whatever is there."""
    tag = "py3-none-" + sysconfig.get_platform().replace("-", "_")
    wheel = make_wheel(folder.parent / "wheels", files, name, version, tag, headers)
    with zipfile.ZipFile(wheel) as archive:
        archive.extractall(folder)


def module(folder, *flags, name="_m", expression="top()", before="int top(void);"):
    source = module_source(name, expression, before)
    include = "-I" + sysconfig.get_path("include")
    return shared_library(folder / f"{name}.so", source, include, *flags).read_bytes()


def examine(site, name="demo", **variables):
    env = {**os.environ, "PYTHONPATH": "", **{key: str(value) for key, value in variables.items()}}
    return diagnose(name, find_environment(str(site.python), env))


def summary(report):
    """The level and the code of each finding, all of which must have a remedy."""
    assert all(finding.hint for finding in report.findings)
    return [f"{finding.level} {finding.code}" for finding in report.findings]
