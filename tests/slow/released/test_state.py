"""The build dirs, caches and editable installs of a release survive an upgrade."""

import hashlib
import re

import pytest
from support.compiling import CompilerLog, module_source
from support.extensions import VALUE, extension
from support.releases import assert_sample_works, take_events
from support.server import Server

pytestmark = pytest.mark.slow

SOURCES = ["core.c", "extra.c", "module.c", "tool.c"]


@pytest.fixture
def log(tmp_path):
    return CompilerLog(tmp_path)


def test_a_build_dir_opens_with_nothing_to_compile(installation, wheelhouse, sample, log, site):
    installation.build(sample, env=log.env)
    assert log.take() == SOURCES
    assert take_events(sample) == ["command", "configure"]

    installation.install_from(wheelhouse)
    wheels = installation.build(sample, env=log.env)
    assert log.take() == []
    # That release did not observe what a command wrote or CMake read, so both run once more.
    assert take_events(sample) == ["command", "configure"]
    assert_sample_works(site.install(*wheels))


def test_a_build_dir_still_knows_what_each_step_read(installation, wheelhouse, sample, log, site):
    installation.build(sample, env=log.env)
    log.take()
    take_events(sample)

    installation.install_from(wheelhouse)
    sample.edit("native/core.h", "42", "43").write({"greeting.in": "goodbye"})
    wheels = installation.build(sample, env=log.env)
    assert log.take() == ["core.c", "module.c", "tool.c"]
    assert take_events(sample) == ["command", "configure"]
    assert_sample_works(site.install(*wheels), answer="43")
    assert (site.packages / "sample/greeting.txt").read_text() == "goodbye"


def test_clean_removes_a_build_dir(release, sample):
    release.installed.build(sample, "--configure-only")
    assert list(sample.root.glob("build/wheelset/*/cmake"))
    sample.run("clean")
    assert not (sample / "build/wheelset").exists()


def test_compressed_members_are_reused(installation, wheelhouse, project):
    modules = {f"demo/module{index}.py": f"value = {index}\n" * 1000 for index in range(20)}
    project.configure().write(modules)
    installation.build(project)

    installation.install_from(wheelhouse)
    installation.build(project, "--verbose")
    assert int(re.search(r"reused (\d+)", project.log)[1]) >= len(modules)


def test_a_cached_download_is_not_fetched_again(release, project, site, tmp_path):
    extension(project, {"m.c": module_source("_m")})
    (published,) = release.installed.build(project, "-o", tmp_path / "published")
    digest = hashlib.sha256(published.read_bytes()).hexdigest()
    env = {"WHEELSET_CACHE_DIR": tmp_path / "cache", "no_proxy": "127.0.0.1"}
    with Server(published.parent) as server:
        precompiled = f"--precompiled={server.url}/{published.name}#sha256={digest}"
        release.installed.build(project, precompiled, env=env)
        assert server.downloads() == [published.name]
        server.requests.clear()
        wheel = project.build(precompiled, env=env)
    assert server.requests == []
    assert site.install(wheel).execute(VALUE) == "42"


def test_an_editable_install_imports_and_rebuilds_after_an_upgrade(installation, wheelhouse, sample, log):
    site = installation.site
    installation.run("develop", "--no-deps", "--rebuild", sample.root, env=log.env)
    assert log.take() == SOURCES
    take_events(sample)

    installation.install_from(wheelhouse)
    sample.append("edited = True", "src/sample/__init__.py")
    assert site.execute("import sample; print(sample.edited)") == "True"
    assert_sample_works(site)
    assert log.take() == []

    # The release's finder stays installed. It calls the current wheelset, and reads the state that this writes.
    for old, new in [("42", "43"), ("43", "44")]:
        sample.edit("native/core.h", old, new)
        assert_sample_works(site, answer=new)
        assert log.take() == ["core.c", "module.c", "tool.c"]
    # That release did not observe what a command wrote or CMake read, so both ran once more.
    assert take_events(sample) == ["command", "configure"]
