"""Extensions that an install build can do without."""

import sysconfig

import pytest
from support.compiling import module_source
from support.wheels import payload

SUFFIX = sysconfig.get_config_var("EXT_SUFFIX")
TOOL = """
    extensions = [
        { name = "demo._fast", sources = ["fast.c"], optional = true },
        { name = "demo._more", sources = ["more.c"], optional = true },
        { name = "demo._core", sources = ["core.c"] },
    ]
"""


def test_only_the_optional_module_that_fails_is_left_out(project):
    sources = {
        f"{name}.c": module_source(f"_{name}", before=f'#include "{name}.h"')
        for name in ("fast", "more", "core")
    }
    project.write(sources | {"fast.h": "", "more.h": "", "core.h": ""}).configure(TOOL)
    everything = payload(project.install_build())
    assert f"demo/_fast{SUFFIX}" in everything

    project.write({"fast.h": "#error broken\n", f"demo/_fast{SUFFIX}": b"built in place long ago"})
    assert payload(project.install_build()) == [path for path in everything if "_fast" not in path]
    assert "demo._fast is optional only in an install build" in project.refuse()

    (project / f"demo/_fast{SUFFIX}").unlink()
    assert payload(project.write({"fast.h": ""}).install_build()) == everything
    assert "compiling the extensions failed" in project.write({"core.h": "#error\n"}).call_hook(
        "build_wheel", project / "dist", status=1
    )


@pytest.mark.parametrize(
    ("source", "text", "env"),
    [
        ("m.c", module_source("_m"), {"CC": "absent-cc"}),
        ("m.hip", "", {}),
        ("m.pyx", "", {}),
    ],
    ids=["compiler", "toolkit", "no cython"],
)
def test_an_optional_module_that_cannot_even_start_is_left_out(project, site, source, text, env):
    tool = f'extensions = [{{ name = "demo._m", sources = ["{source}"], optional = true }}]'
    project.write({source: text}).configure(tool)
    messages = project.run("install", "--no-deps", "--python", site.python, env=env).stderr
    assert "the optional extension demo._m is left out" in messages
    assert "No module named 'demo._m'" in site.execute("import demo._m", status=1)
