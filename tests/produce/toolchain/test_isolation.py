"""Rebuilds in isolated environments."""

import shutil

from support.commands import run
from support.compiling import CompilerLog, module_source
from support.wheels import make_wheel


def vendor(folder, files, version="1.0"):
    """A distribution, installed in a folder."""
    run("unzip", "-q", make_wheel(folder, files, "vendor", version), "-d", folder / "site")
    return {"PYTHONPATH": folder / "site"}


def test_isolated_environments_that_change_between_builds(project, site, tmp_path):
    project.write({"m.c": module_source("_m", "N", "#include <n.h>")})
    project.configure(
        'extensions = [{ name = "demo._m", sources = ["m.c"], include-dirs = ["{build}/env/site/vendor"] }]'
    )
    log = CompilerLog(tmp_path)
    # Another version with the same header, then an older one with another, then the same again.
    for index, (version, number, compiled) in enumerate(
        [("2", 1, ["m.c"]), ("3", 1, []), ("1", 2, ["m.c"]), ("1", 2, [])]
    ):
        env = vendor(tmp_path / f"pip-build-env-{index}", {"vendor/n.h": f"#define N {number}"}, version)
        wheel = project.install_build(env=env | log.env)
        shutil.rmtree(env["PYTHONPATH"])
        assert log.take() == compiled
        assert site.install(wheel).execute("import demo._m as m; print(m.value())") == str(number)
