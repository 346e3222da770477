"""`precompiled = "prefer"`. tests/slow/test_preferred_installs.py has it under pip and uv."""

import json
import shutil

import pytest
from support.compiling import module_source
from support.extensions import extension
from support.projects import Project
from support.server import Server
from support.wheels import make_wheel, member, names

from wheelset.config.overrides import Invocation
from wheelset.produce.precompiled.prefer import find_preferred
from wheelset.produce.requirements import isolated_build_requires
from wheelset.produce.run import resolve_build
from wheelset.resolve.load import make_request
from wheelset.resolve.spec import BuildSpec, resolve_spec

TOOL = """
settings.precompiled = "prefer"
precompiled.stores = ["../store"]
build-requires = ["pytest"]
pins.packaging = "exact"
"""


def checkout_at(folder):
    return extension(Project(folder), {"m.c": module_source("_m")}, tool=TOOL)


@pytest.fixture(scope="module")
def published(tmp_path_factory):
    return checkout_at(tmp_path_factory.mktemp("published") / "demo").build()


@pytest.fixture
def checkout(published, tmp_path):
    shutil.copytree(published.parent, tmp_path / "store")
    return checkout_at(tmp_path / "demo")


@pytest.fixture
def spec_of(checkout, tmp_path):
    def spec_of(settings=(), env=(), installs=False, editable=False):
        variables = {"WHEELSET_CACHE_DIR": str(tmp_path / "cache"), "no_proxy": "127.0.0.1", **dict(env)}
        request = make_request(checkout.root, Invocation({}, dict(settings), variables, installs))
        return resolve_spec(request._replace(editable=editable))

    return spec_of


@pytest.fixture
def reason(spec_of, capsys):
    """Why a build compiles. It must then also ask for what compiling needs."""

    def reason(**more):
        assert resolve_build(spec_of(**more)).precompiled is None
        assert "pytest" in isolated_build_requires(spec_of(**more))
        return capsys.readouterr().err

    return reason


def test_a_match_needs_no_compiler_and_no_requirement(checkout, published, site):
    assert checkout.call_hook("get_requires_for_build_wheel", env={"PATH": ""}) == []
    wheel = checkout.append("edited = True", "demo/__init__.py").install_build(env={"PATH": ""})
    assert f"taking the binaries of {published.name}" in checkout.log
    assert site.install(wheel).execute("import demo._m; print(demo.edited)") == "True"


def test_other_sources_are_compiled_even_without_the_check(checkout, reason):
    checkout.append("int more;", "m.c")
    assert "m.c changed" in reason(settings={"precompiled-check": "false"})


def test_flags_that_the_wheel_lacks_are_not_passed_over(spec_of, reason):
    assert "CFLAGS is set here" in reason(env={"CFLAGS": "-DFAST"})
    assert resolve_build(spec_of(env={"LIBRARY_PATH": "/stubs"})).precompiled


def test_a_wheel_whose_pin_excludes_what_is_installed_is_left(checkout, tmp_path):
    other = Project(tmp_path / "other")
    other.write({"packaging-99.0.dist-info/METADATA": "Name: packaging\nVersion: 99.0\n"})
    assert "pytest" in checkout.call_hook("get_requires_for_build_wheel", env={"PYTHONPATH": other.root})
    assert "and 99.0 is installed" in checkout.log


@pytest.mark.parametrize(("installed", "takes"), [("13.1", True), (None, True), ("12.8", False)])
def test_a_wheel_for_another_major_cuda_is_left(published, spec_of, tmp_path, monkeypatch, installed, takes):
    files = {name: member(published, name) for name in names(published) if not name.endswith("RECORD")}
    record = json.loads(member(published, "wheelset-build.json"))
    record["toolkits"] = {"cuda": "13.0"}
    files["demo-1.0.dist-info/wheelset-build.json"] = json.dumps(record)
    make_wheel(tmp_path / "store", files, tag=published.stem.split("-", 2)[2])
    monkeypatch.setattr(BuildSpec, "toolkit_version", lambda self, kind: installed)
    assert (find_preferred(spec_of(), None) is not None) == takes


def test_a_wheel_without_a_record_or_a_damaged_one_is_left(published, reason, tmp_path):
    (tmp_path / "store" / published.name).write_bytes(b"damaged")
    make_wheel(tmp_path / "store", {"demo/__init__.py": ""})
    message = reason()
    assert "it has no build record" in message
    assert f"{published.name}: " in message


def test_a_store_that_is_down_gives_way_to_the_next_and_then_to_the_compiler(
    checkout, spec_of, reason, tmp_path
):
    with Server(tmp_path) as gone:
        checkout.edit("pyproject.toml", '["../store"]', f'["{gone.url}/simple", "../store"]')
    assert resolve_build(spec_of()).precompiled
    shutil.rmtree(tmp_path / "store")
    message = reason()
    assert f"cannot fetch {gone.url}" in message
    assert "../store has no wheel for Python" in message


def test_no_index_is_asked(checkout, reason, tmp_path):
    checkout.edit("pyproject.toml", '["../store"]', "[]")
    with Server(tmp_path / "store") as index:
        assert "stores is empty" in reason(env={"PIP_INDEX_URL": f"{index.url}/simple"})
    assert not index.requests


def test_the_projects_version_is_tried_first_and_few_others(checkout, published, spec_of, reason, tmp_path):
    for version in range(2, 9):
        make_wheel(tmp_path / "store", {"demo/__init__.py": ""}, version=str(version))
    with Server(tmp_path / "store") as server:
        checkout.edit("pyproject.toml", "../store", f"{server.url}/simple")
        assert resolve_build(spec_of()).precompiled
        assert {path for path, _ in server.requests} == {"/simple/demo/", f"/{published.name}"}
        checkout.append("int more;", "m.c")
        assert reason().count("no build record") == 3


@pytest.mark.parametrize(
    ("call", "takes"),
    [
        ({"settings": {"release": "true"}}, False),
        ({"env": {"CIBUILDWHEEL": "1"}}, False),
        ({"settings": {"release": "true", "precompiled": "prefer"}}, True),
        ({"settings": {"release": "true"}, "installs": True}, True),
        ({"settings": {"precompiled": "false"}}, False),
        ({"editable": True}, True),
        ({"editable": True, "settings": {"rebuild": "true"}}, False),
    ],
)
def test_which_builds_follow_the_projects_default(spec_of, call, takes):
    assert bool(resolve_build(spec_of(**call)).precompiled) == takes
