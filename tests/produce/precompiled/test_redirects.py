"""Redirects of a download that starts on https."""

import pytest
from support.compiling import module_source
from support.extensions import extension
from support.server import Server, make_certificate
from support.wheels import payload


@pytest.fixture(scope="module")
def certificate(tmp_path_factory):
    return make_certificate(tmp_path_factory.mktemp("tls"))


@pytest.fixture
def env(certificate, tmp_path):
    return {"PIP_CERT": certificate.path, "WHEELSET_CACHE_DIR": tmp_path / "cache", "no_proxy": "127.0.0.1"}


@pytest.fixture
def wheel(project, tmp_path):
    return extension(project, {"m.c": module_source("_m")}).build("-o", tmp_path / "published")


def test_a_redirect_from_https_to_https_is_followed(project, wheel, certificate, env):
    with Server(wheel.parent, certificate) as origin, Server(wheel.parent, certificate) as mirror:
        origin.redirect_to = mirror.url
        built = project.build(f"--precompiled={origin.url}/{wheel.name}", env=env)
    assert mirror.downloads() == [wheel.name]
    assert payload(built) == payload(wheel)


def test_a_redirect_from_https_to_http_is_refused(project, wheel, certificate, env):
    with Server(wheel.parent, certificate) as origin, Server(wheel.parent) as mirror:
        origin.redirect_to = mirror.url
        message = project.refuse(f"--precompiled={origin.url}/{wheel.name}", env=env)
    assert origin.downloads() == [wheel.name]
    assert mirror.requests == []
    assert f"redirects to {mirror.url}/{wheel.name}, which is less secure" in message
