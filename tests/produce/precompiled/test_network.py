"""Listing stores and downloading from them, on servers that are as awkward as real ones."""

import base64
import gzip
import hashlib
import json
import time

import pytest
from support.installers import User
from support.server import Server, make_certificate
from support.wheels import make_wheel

from wheelset.host.errors import WheelsetError
from wheelset.produce.precompiled.downloads import Downloads
from wheelset.produce.precompiled.installers.model import Store
from wheelset.produce.precompiled.network import Network
from wheelset.produce.precompiled.ranges import RangeSource
from wheelset.produce.precompiled.stores import list_store, wheel_names

PAGE = "/simple/demo/"
JSON = {"Content-Type": "application/vnd.pypi.simple.v1+json"}
PIP_CONF = ".config/pip/pip.conf"
UV_TOML = ".config/uv/uv.toml"


@pytest.fixture
def wheel(tmp_path):
    (tmp_path / "served").mkdir()
    return make_wheel(tmp_path / "served", {"demo.py": ""}, version="1.0+cu130")


@pytest.fixture
def server(wheel):
    with Server(wheel.parent) as server:
        yield server


@pytest.fixture
def user(tmp_path):
    with Server(tmp_path / "served") as proxy:
        yield User(tmp_path / "home", proxy).configure({"no_proxy": "127.0.0.1", "PIP_RETRIES": "2"})


@pytest.fixture(scope="module")
def certificate(tmp_path_factory):
    return make_certificate(tmp_path_factory.mktemp("tls"))


def names(user, server):
    return wheel_names(f"{server.url}/simple", "Demo", user.env)


def download(user, store):
    network = Network(user.env, user.root)
    (link,) = list_store(Store(store), "demo", user.root, network).wheels
    return Downloads.from_env(user.env, network).get(link.location)


def login_of(server):
    header = server.requests[-1][1]["Authorization"]
    return header and base64.b64decode(header.removeprefix("Basic ")).decode()


class TestListing:
    def test_every_kind_of_store_gives_the_same_names(self, user, server, wheel, tmp_path):
        make_wheel(wheel.parent, {"x.py": ""}, name="demo_more")
        page = f'<a href="{server.url}/{wheel.name}#sha256=0">x</a>'
        user.home.write({"index/demo/index.html": page, "links.html": page})
        folder = user.home / "index"
        local = [wheel.parent, folder, folder.as_uri(), user.home / "links.html"]
        for store in (*local, server.url, f"{server.url}/simple/"):
            assert wheel_names(str(store), "Demo", user.env) == [wheel.name]
            assert wheel_names(str(store), "other", user.env) == []
        assert wheel_names(str(tmp_path / "missing"), "demo", user.env) == []

    @pytest.mark.parametrize(
        ("answer", "words"),
        [
            ((401,), "put credentials"),
            ((500,), "answered 500"),
            ((302, b"", {"Location": PAGE}), "redirects too many times"),
            ((302, b"", {"Location": "http://["}), "not a valid URL"),
            ((200, b'{"files": 1}', JSON), "not a project's page"),
            ((200, b"<a", {"Content-Length": 99}), "cut off"),
        ],
    )
    def test_a_store_that_fails_is_not_taken_for_an_empty_one(self, user, server, answer, words):
        server.answers[PAGE] = answer
        with pytest.raises(WheelsetError, match=words):
            names(user.configure({"PIP_RETRIES": "0"}), server)

    def test_a_store_that_is_down_is_named_without_its_secrets(self, user, wheel):
        with Server(wheel.parent) as gone:
            pass
        with pytest.raises(WheelsetError, match="refused") as failure:
            wheel_names(f"http://me:hunter2@{gone.host}/?k=hunter2", "demo", user.env | {"PIP_RETRIES": "0"})
        assert "hunter2" not in str(failure.value)

    def test_odd_links_do_not_spoil_a_page(self, user, server, wheel):
        page = f"""<base href="/files/"><a href="#top"></a><a href="http://["></a><a href="{wheel.name}"></a>
            <a data-yanked href="demo-2-py3-none-any.whl"></a><a href="file:///demo-3-py3-none-any.whl"></a>"""
        server.answers[PAGE] = (200, gzip.compress(page.encode()), {"Content-Encoding": "gzip"})
        listing = list_store(Store(f"{server.url}/simple"), "demo", user.root, Network(user.env, user.root))
        assert [link.location for link in listing.wheels] == [f"{server.url}/files/{wheel.name}"]
        assert names(user, server) == [wheel.name, "demo-2-py3-none-any.whl"]

    def test_links_are_relative_to_where_a_redirect_ends(self, user, server, wheel):
        server.answers[PAGE] = (301, b"", {"Location": "/moved/"})
        server.answers["/moved/"] = (200, f'<a href="../{wheel.name}">'.encode())
        assert download(user, f"{server.url}/simple").read_bytes() == wheel.read_bytes()

    def test_retry_after_is_waited_for(self, user, server, wheel):
        server.answers[PAGE] = [(503, b"", {"Retry-After": "soon"}), (429, b"", {"Retry-After": 1})]
        start = time.monotonic()
        assert names(user, server) == [wheel.name]
        assert time.monotonic() - start >= 1

    def test_nothing_is_asked_while_uv_is_offline(self, user, server):
        with pytest.raises(WheelsetError, match="offline"):
            names(user.configure({UV_TOML: "offline = true"}), server)
        assert not server.requests


class TestFiles:
    @pytest.mark.parametrize("algorithm", ["sha256", "sha512", "sha384", "md5"])
    @pytest.mark.parametrize("form", ["html", "json"])
    def test_any_digest_is_checked_and_then_spares_the_download(self, user, server, wheel, algorithm, form):
        def publish(data):
            digest = hashlib.new(algorithm, data).hexdigest()
            server.answers[PAGE] = (200, f'<a href="/{wheel.name}#{algorithm}={digest}">'.encode())
            if form == "json":
                page = {"files": [{"url": f"/{wheel.name}", "hashes": {"blake9": "0", algorithm: digest}}]}
                server.answers[PAGE] = (200, json.dumps(page).encode(), JSON)

        publish(b"another file")
        with pytest.raises(WheelsetError, match="was expected"):
            download(user, f"{server.url}/simple")
        assert not list(user.home.root.glob("cache/downloads/*/*"))
        publish(wheel.read_bytes())
        for _ in range(2):
            assert download(user, f"{server.url}/simple").read_bytes() == wheel.read_bytes()
        assert server.downloads() == [wheel.name] * 2

    def test_a_plus_is_quoted_and_a_query_is_left_alone(self, user, server, wheel):
        server.answers[PAGE] = (200, f'<a href="/{wheel.name}?a=b+c%2F">'.encode())
        download(user, f"{server.url}/simple")
        assert server.targets[-1] == f"/{wheel.name.replace('+', '%2B')}?a=b+c%2F"

    def test_an_archive_that_is_called_gzip_encoded_stays_as_it_is(self, user, server):
        data = gzip.compress(b"a tar file")
        server.answers["/a.tar.gz"] = (200, data, {"Content-Encoding": "gzip"})
        downloads = Downloads.from_env(user.env, Network(user.env, user.root))
        assert downloads.get(f"{server.url}/a.tar.gz").read_bytes() == data

    def test_every_range_has_a_start_and_an_end(self, user, server, wheel):
        data = bytes(range(256)) * 2000
        wheel.write_bytes(data)
        source = RangeSource.open(Network(user.env, user.root).client, f"{server.url}/{wheel.name}")
        assert source.read_at(len(data) - 10, 99) == data[-10:]
        assert source.read_at(1000, 10) == data[1000:1010]
        ranges = [headers["Range"] for _, headers in server.requests]
        assert ranges == ["bytes=0-0", "bytes=380928-511999", "bytes=1000-66535"]


class TestCredentials:
    @pytest.mark.parametrize(
        "settings",
        [
            {"UV_INDEX_URL": "http://user:p%40%C3%A4@HOST/simple"},
            {"UV_INDEX_URL": "http://HOST/simple", ".netrc": "machine 127.0.0.1 login user password secret"},
            {
                "UV_DEFAULT_INDEX": "my-own=http://HOST/simple",
                "UV_INDEX_MY_OWN_USERNAME": "user",
                "UV_INDEX_MY_OWN_PASSWORD": "secret",
            },
        ],
    )
    def test_they_are_those_that_uv_sends(self, user, server, wheel, settings):
        server.password = "p@ä" if len(settings) == 1 else "secret"
        user.configure({key: value.replace("HOST", server.host) for key, value in settings.items()})
        user.ask("uv")
        sent_by_uv = login_of(server)
        assert names(user, server) == [wheel.name]
        assert login_of(server) == sent_by_uv

    def test_each_index_on_a_server_has_its_own(self, user, server):
        urls = [f"http://{team}:token@{server.host}/{team}/simple" for team in ("red", "blue")]
        user.configure({"PIP_EXTRA_INDEX_URL": " ".join(urls)})
        for team in ("red", "blue"):
            wheel_names(f"{server.url}/{team}/simple", "demo", user.env)
            assert login_of(server) == f"{team}:token"

    def test_they_go_to_no_other_server(self, user, server):
        user.configure(
            {"PIP_INDEX_URL": f"http://me:x@{user.proxy.host}/", ".netrc": "default login a password b"}
        )
        names(user, server)
        assert login_of(server) is None


class TestConnections:
    @pytest.mark.parametrize(
        "settings",
        [
            {PIP_CONF: "[global]\ncert = ~/ca.pem"},
            {"REQUESTS_CA_BUNDLE": "~/ca.pem"},
            {"SSL_CERT_FILE": "~/ca.pem"},
            {"PIP_TRUSTED_HOST": "example.invalid 127.0.0.1"},
            {UV_TOML: 'allow-insecure-host = ["https://127.0.0.1"]'},
        ],
    )
    def test_a_certificate_is_trusted_only_as_configured(self, user, wheel, certificate, settings):
        user.configure({"ca.pem": certificate.path.read_text(), "PIP_RETRIES": "0"})
        with Server(wheel.parent, certificate) as server:
            with pytest.raises(WheelsetError, match="certificate authority"):
                names(user.configure({"UV_INSECURE_HOST": "127.0.0.1:1"}), server)
            assert names(user.configure(settings), server) == [wheel.name]

    @pytest.mark.parametrize("variable", ["PIP_CLIENT_CERT", "SSL_CLIENT_CERT"])
    def test_a_client_certificate_is_shown(self, user, wheel, certificate, variable):
        both = certificate.key.read_text() + certificate.path.read_text()
        user.configure({"PIP_CERT": certificate.path, "me.pem": both, "PIP_RETRIES": "0"})
        with Server(wheel.parent, certificate, client_certificate=certificate) as server:
            with pytest.raises(WheelsetError, match="cannot fetch"):
                names(user, server)
            with pytest.raises(WheelsetError, match="cannot use the certificate"):
                names(user.configure({variable: "~/missing.pem"}), server)
            assert names(user.configure({variable: "~/me.pem"}), server) == [wheel.name]

    @pytest.mark.parametrize(
        ("tool", "settings"),
        [
            ("uv", {"http_proxy": "PROXY", "no_proxy": "127.0.0.0/8"}),
            ("uv", {"ALL_PROXY": "http://me:x@PROXY"}),
            ("uv", {UV_TOML: 'http-proxy = "http://PROXY"'}),
            ("uv", {UV_TOML: 'http-proxy = "http://PROXY"\nno-proxy = ["127.0.0.1"]'}),
            ("pip", {"PIP_PROXY": "http://me:x@PROXY", "no_proxy": "127.0.0.1"}),
        ],
    )
    def test_a_proxy_is_used_as_the_installer_uses_it(self, user, server, tool, settings):
        def proxy_logins():
            logins = {headers["Proxy-Authorization"] for _, headers in user.proxy.requests}
            user.proxy.requests.clear()
            return logins

        del user.env["http_proxy"], user.env["no_proxy"]
        user.configure({key: value.replace("PROXY", user.proxy.host) for key, value in settings.items()})
        user.configure({f"{tool.upper()}_INDEX_URL": f"{server.url}/simple"}).ask(tool, "other")
        assert user.proxy.requests or server.requests
        expected = proxy_logins()
        names(user, server)
        assert proxy_logins() == expected
