"""Where a search looks, with the real pip and uv as judges. Every request ends at a proxy on loopback."""

from pathlib import Path
from urllib.parse import urlsplit

import pytest
from support.installers import User
from support.projects import Project
from support.server import Server
from support.wheels import make_wheel

from wheelset.host.errors import WheelsetError
from wheelset.produce.precompiled.installers.combined import Installers

PYPROJECT = "work/project/pyproject.toml"
UV_TOML = "work/project/uv.toml"
USER_UV = ".config/uv/uv.toml"
USER_PIP = ".config/pip/pip.conf"
A, B, C = (f"http://{host}.invalid/simple" for host in "abc")
LINKS = "http://links.invalid/links"
PROJECT = '[project]\nname = "app"\nversion = "1"\n'
EMPTY_PAGE = (200, b"<html></html>", {"Content-Type": "text/html"})


def index(url, keys="", table="index"):
    return f'[[{table}]]\nurl = "{url}"\n{keys}\n'


UV = {
    "nothing": {},
    "index-url": {UV_TOML: f'index-url = "{A}"'},
    "index-url in pyproject.toml": {PYPROJECT: f'[tool.uv]\nindex-url = "{A}"'},
    "the pip table": {UV_TOML: f'index-url = "{A}"', USER_UV: f'[pip]\nindex-url = "{B}"'},
    "extra-index-url": {UV_TOML: f'extra-index-url = ["{A}"]', USER_UV: f'extra-index-url = ["{B}"]'},
    "no-index": {USER_UV: f'no-index = true\nfind-links = ["{LINKS}"]\n' + index(A)},
    "no-index withdrawn": {USER_UV: "no-index = true", UV_TOML: "no-index = false"},
    "an index": {PYPROJECT: index(A, table="tool.uv.index")},
    "a default": {UV_TOML: index(A, "default = true") + index(B)},
    "two defaults": {UV_TOML: index(A, "default = true"), USER_UV: index(B, "default = true")},
    "a default and a variable": {UV_TOML: index(A, "default = true"), "UV_INDEX_URL": B},
    "a default and index-url": {UV_TOML: f'index-url = "{A}"', USER_UV: index(B, "default = true")},
    "a default and the pip table": {UV_TOML: index(A, "default = true") + f'[pip]\nindex-url = "{B}"'},
    "extra indexes of each kind": {
        UV_TOML: f'extra-index-url = ["{A}"]\n' + index(B),
        "UV_EXTRA_INDEX_URL": C,
    },
    "both default variables": {"UV_DEFAULT_INDEX": A, "UV_INDEX_URL": B},
    "explicit": {UV_TOML: index(A, 'name = "a"\nexplicit = true')},
    "an explicit default": {UV_TOML: index(A, 'name = "a"\nexplicit = true\ndefault = true') + index(B)},
    "one name twice": {UV_TOML: index(A, 'name = "x"'), USER_UV: index(B, 'name = "x"')},
    "a flat index": {UV_TOML: index(LINKS, 'format = "flat"\ndefault = true')},
    "variables": {"UV_INDEX": f"a={A} {B}", "UV_DEFAULT_INDEX": C, "UV_FIND_LINKS": LINKS},
    "old variables": {"UV_INDEX_URL": A, "UV_EXTRA_INDEX_URL": B, UV_TOML: f'index-url = "{C}"'},
    "uv.toml hides pyproject.toml": {
        UV_TOML: f'index-url = "{A}"',
        PYPROJECT: index(B, table="tool.uv.index"),
    },
    "a folder above": {"work/uv.toml": f'index-url = "{A}"', PYPROJECT: PROJECT},
    "a workspace": {
        "work/pyproject.toml": '[tool.uv.workspace]\nmembers = ["project"]\n'
        + index(A, "default = true", "tool.uv.index"),
        PYPROJECT: PROJECT + "[tool.uv]\npackage = true",
    },
    "the system's file": {"system/uv/uv.toml": f'index-url = "{A}"'},
    "a chosen file": {"UV_CONFIG_FILE": "~/x.toml", "x.toml": f'index-url = "{A}"', UV_TOML: index(B)},
    "no configuration": {"UV_NO_CONFIG": "1", UV_TOML: index(B)},
}
PIP = {
    "an extra index": {USER_PIP: f"[global]\nextra_index_url =\n  {A}\n  {B}"},
    "install outranks a later global": {
        "system/pip/pip.conf": f"[install]\nindex-url = {A}",
        USER_PIP: f"[global]\nindex-url = {B}",
    },
    "a chosen file hides the user's": {
        "PIP_CONFIG_FILE": "~/x.conf",
        "x.conf": f"[global]\nindex-url = {A}\nextra-index-url =\nfind-links =\nproxy =",
        USER_PIP: f"[install]\nextra-index-url = {B}",
    },
    "the old name": {"PIP_PYPI_URL": A, USER_PIP: f"[global]\nindex-url = {B}"},
    "no-index": {USER_PIP: f"[install]\nno-index = yes\nindex-url = {A}", "PIP_FIND_LINKS": LINKS},
}


@pytest.fixture
def user(tmp_path):
    (tmp_path / "served").mkdir()
    with Server(tmp_path / "served") as proxy:
        proxy.answers = {"/simple/demo/": (404,), "/links": EMPTY_PAGE}
        yield User(tmp_path / "home", proxy)


def hosts(user):
    stores = Installers.read(user.env, user.root).stores_for(["demo"])
    return [urlsplit(store.location).hostname for store in stores]


@pytest.mark.parametrize("name", UV)
def test_we_look_where_uv_does(user, name):
    user.configure(UV[name]).ask("uv")
    assert hosts(user) == user.hosts_asked()


@pytest.mark.slow
@pytest.mark.parametrize("name", PIP)
def test_we_look_where_pip_does(user, name):
    user.configure(PIP[name]).ask("pip")
    assert sorted(hosts(user)) == sorted(user.hosts_asked())


def test_a_source_ties_a_project_to_its_index(user):
    text = PROJECT + 'dependencies = ["demo"]\n[tool.uv.sources]\nDemo = { index = "a" }\n'
    text += index(A, 'name = "a"\nexplicit = true', "tool.uv.index") + index(B, table="tool.uv.index")
    user.configure({PYPROJECT: text}).ask("uv", "--requirements=pyproject.toml")
    assert hosts(user) == user.hosts_asked() == ["a.invalid"]


@pytest.mark.parametrize(
    ("settings", "expected"),
    [
        ({"PIP_INDEX_URL": A, UV_TOML: index("https://pypi.org/simple")}, ["a.invalid"]),
        ({"PIP_INDEX_URL": "https://pypi.org/simple", "UV_INDEX_URL": A}, ["a.invalid"]),
        ({"PIP_INDEX_URL": A, UV_TOML: "no-index = true"}, []),
        ({"PIP_EXTRA_INDEX_URL": A, "UV_INDEX": B}, ["b.invalid", "a.invalid", "pypi.org"]),
    ],
)
def test_pypi_is_last_and_only_if_both_would_ask_it(user, settings, expected):
    assert hosts(user.configure(settings)) == expected


@pytest.mark.parametrize(
    ("answer", "strategy"),
    [
        ((200, b'<a href="/demo-0.1.tar.gz">x</a>', {"Content-Type": "text/html"}), "first-index"),
        ((200, b'<a href="/demo-0.1.tar.gz">x</a>', {"Content-Type": "text/html"}), "unsafe-best-match"),
        ((403,), "first-index"),
        ((404,), "first-index"),
    ],
)
def test_an_index_that_has_the_project_hides_pypi_as_it_does_for_uv(user, answer, strategy):
    user.proxy.answers["/simple/demo/"] = answer
    user.configure({"UV_INDEX": A, "UV_INDEX_STRATEGY": strategy}).ask("uv", "demo==1.0")
    asked_by_uv = user.hosts_asked()
    project = Project(user.root).configure()
    project.refuse("--precompiled=same", env=user.only_env)
    assert sorted(user.hosts_asked()) == sorted(asked_by_uv)


@pytest.mark.parametrize(
    "text", ["index-url = 1", 'no-index = "yes"', "[[index]]\nname = 'a'", "index = [1]", "["]
)
def test_a_broken_uv_file_is_not_taken_for_none(user, text):
    with pytest.raises(WheelsetError, match=r"uv\.toml"):
        hosts(user.configure({UV_TOML: text}))


def test_a_path_in_a_uv_file_is_relative_to_that_file(user):
    folder = user.home.write({"work/wheels/.keep": ""}) / "work/wheels"
    make_wheel(folder, {"demo.py": ""})
    user.configure({"work/uv.toml": 'no-index = true\nfind-links = ["wheels"]'}).ask("uv", status=0)
    (store,) = Installers.read(user.env, user.root).stores_for(["demo"])
    assert Path(store.location) == folder
