"""The output folder and the build dir are never packed."""

import tarfile

import pytest
from support.wheels import payload


def in_sdist(path):
    with tarfile.open(path) as archive:
        return sorted(name.partition("/")[2] for name in archive.getnames())


@pytest.mark.parametrize("folder", ["demo/out", "demo", ".", "link"])
def test_a_second_build_equals_the_first(project, folder):
    project.configure(
        'files = [{ from = "**/*", to = "demo/all" }]\nexclude = ["link"]\nsdist.exclude = ["link"]'
    )
    project.write({"demo/demo-0.9.tar.gz": "upstream's sources"} if folder not in ("demo", ".") else {})
    if folder == "link":
        (project / "demo/out").mkdir()
        (project / "link").symlink_to("demo/out")

    def contents():
        return payload(project.build("-o", folder)), in_sdist(project.build("--sdist", "-o", folder))

    first = contents()
    assert contents() == first
    assert not any(name.endswith((".whl", "1.0.tar.gz")) for names in first for name in names)


def test_what_went_to_another_output_folder_is_left_out_and_other_archives_are_not(project):
    project.configure().write({"demo/demo-0.9.tar.gz": "", "demo/pip-1.0-py3-none-any.whl": ""})
    expected = payload(project.build("-o", "demo/old"))
    project.build("--sdist", "-o", "demo/old")
    assert payload(project.install_build()) == expected
    assert len(expected) == 3


def test_other_files_in_a_hooks_output_folder_are_left_out_with_a_warning(project):
    project.configure().write({"demo/out/SHA256SUMS": ""})
    wheel = project / "demo/out" / project.call_hook("build_wheel", "demo/out")
    assert payload(wheel) == ["demo/__init__.py"]
    assert "SHA256SUMS" in project.log


def test_a_glob_does_not_take_the_build_dir(project):
    project.configure('files = [{ from = "*", to = "demo/all" }]')
    assert payload(project.build("--build-dir", ".")) == [
        "demo/__init__.py",
        "demo/all/demo/__init__.py",
        "demo/all/pyproject.toml",
    ]


def test_an_sdist_leaves_out_an_index_and_the_wheels_of_parts(project):
    project.configure('parts.libdemo.files = ["demo/*.txt"]', 'version = "1.0"\ndynamic = ["dependencies"]')
    project.write({"demo/data.txt": "", "docs/guide/index.html": "<p>a manual"})
    expected = in_sdist(project.build("--sdist"))
    project.build_all("-o", "split")
    project.run("index", "split", "dist", "-o", "docs", "--site-url", "https://example.org/")
    assert in_sdist(project.build("--sdist")) == expected
    assert "docs/guide/index.html" in expected
