"""The two promises to users of a release.

1. A project or script that was written against it keeps working.
2. What it stored opens whole.

These tests use public interfaces only.
"""

from pathlib import Path
from typing import NamedTuple

import pytest
from support import need
from support.projects import Project
from support.releases import RELEASES, Installation, Release


class SampleWheels(NamedTuple):
    part: Path
    main: Path


@pytest.fixture(scope="session", params=RELEASES)
def release(request, tmp_path_factory):
    need("gcc", "cmake")
    return Release(request.param, tmp_path_factory.mktemp("release"))


@pytest.fixture
def installation(release, tmp_path):
    """The release in an environment of this test's own. `install_from(wheelhouse)` upgrades it to the checkout."""
    return Installation(tmp_path / "upgraded", release.wheelhouse)


@pytest.fixture
def sample(copy_of):
    return copy_of("sample")


@pytest.fixture(scope="session")
def released_wheels(release, tmp_path_factory):
    project = Project.copy("sample", tmp_path_factory.mktemp("released") / "sample")
    return SampleWheels(*release.installed.build(project))


@pytest.fixture(scope="session")
def current_wheels(tmp_path_factory):
    project = Project.copy("sample", tmp_path_factory.mktemp("current") / "sample")
    return SampleWheels(*project.build_all())
