"""pip, uv and a browser judge the pages."""

import hashlib
import html
import json
import re
import shlex
import sys

import pytest
from support import browser, need_module
from support.commands import run, wheelset
from support.index import add, listed, make_sdist, plain_wheel, served, split_set

from wheelset.config.project import parse_toml

VERSION = "from importlib.metadata import version; print(version('demo'))"
WITH_PARTS = 'version = "1.0"\ndynamic = ["dependencies"]'
CONSUMER = '[project]\nname = "app"\nversion = "1"\nrequires-python = ">=3.10"\ndependencies = [{}]\n'


def commands_on(markup):
    found = re.findall(r"<code>(.*?)</code>", markup)
    return [shlex.split(html.unescape(re.sub(r"<[^>]*>", "", text))) for text in found]


def lock(folder, index, env, *arguments, **more):
    folder.mkdir(exist_ok=True)
    (folder / "pyproject.toml").write_text(CONSUMER.format('"demo"'))
    return run("uv", "lock", "-p", sys.executable, "--index", index, *arguments, cwd=folder, env=env, **more)


@pytest.mark.parametrize("pages", ["html", "json", "file"])
def test_pip_and_uv_install_the_newest_set_that_fits(root, dist, site, env, pages):
    add(root, *split_set(dist, "1.0+cpu", platform="any"))
    add(root, plain_wheel(dist, "2.0+cpu", headers="Requires-Python: >=4\n"))
    with served(root, gives_json=pages == "json") as server:
        url = root.as_uri() if pages == "file" else server.url
        site.pip("install", "demo", "-i", f"{url}/simple/", env=env)
        assert site.execute(f"import libdemo; {VERSION}") == "1.0+cpu"
        site.uv("uninstall", "demo", "libdemo")
        site.uv("install", "demo", "--index", f"{url}/simple/", env=env)
        assert site.execute(f"import libdemo; {VERSION}") == "1.0+cpu"
    assert not [path for path in server.requests if "2.0" in path]


@pytest.mark.parametrize("gives_json", [False, True])
def test_uv_locks_hashes_sizes_and_times_without_downloading_a_wheel(root, dist, tmp_path, env, gives_json):
    main, part = split_set(dist, "1.0+cpu")
    add(root, main, part)
    with served(root, gives_json) as server:
        lock(tmp_path / "app", f"{server.url}/simple/", env)
        assert not [path for path in server.requests if path.endswith(".whl")]
        too_early = ["--upgrade", "--exclude-newer", "2020-01-01"]
        assert "demo" in lock(tmp_path / "earlier", f"{server.url}/simple/", env, *too_early, status=1).stderr
    locked = parse_toml((tmp_path / "app/uv.lock").read_text())
    (wheel,) = next(package["wheels"] for package in locked["package"] if package["name"] == "libdemo")
    assert wheel["hash"] == "sha256:" + hashlib.sha256(part.read_bytes()).hexdigest()
    assert wheel["size"] == part.stat().st_size
    assert wheel["upload-time"][:19] == listed(root, "libdemo")[part.name]["upload-time"][:19]
    assert wheel["url"].endswith("libdemo-1.0%2Bcpu-py3-none-manylinux_2_28_x86_64.whl")


def test_files_that_are_hosted_elsewhere_install_with_and_without_their_metadata(root, tmp_path, site, env):
    first = plain_wheel(tmp_path / "releases/v1", "1.0+cpu")
    second = plain_wheel(tmp_path / "releases/v 2+", "2.0+cpu")
    with served(tmp_path / "releases") as releases, served(root) as pages:
        wheelset("index", first, "-o", root, "--base-url", f"{releases.url}/v1")
        flags = ["--base-url", f"{releases.url}/v 2+/", "--metadata-dir", second.parent]
        assert "upload the files and the .metadata" in wheelset("index", second, "-o", root, *flags).stderr
        assert {path.name for path in root.rglob("*.*")} == {"index.html", "index.json"}

        lock(tmp_path / "app", f"{pages.url}/simple/", env)
        assert releases.requests == [f"/v 2+/{second.name}.metadata"]
        site.pip("install", "demo<2", "-i", f"{pages.url}/simple/", env=env)
        assert site.execute(VERSION) == "1.0+cpu"
        site.uv("install", "demo>=2", "--index", f"{pages.url}/simple/", env=env)
        assert site.execute(VERSION) == "2.0+cpu"


def test_a_yank_in_the_json_page_reaches_installers(root, dist, site, env):
    old = plain_wheel(dist, "1.0")
    add(root, old, plain_wheel(dist, "2.0"))
    page = json.loads((root / "simple/demo/index.json").read_text())
    page["files"][1]["yanked"] = '"><script>alert(1)</script>'
    (root / "simple/demo/index.json").write_text(json.dumps(page, indent=4))
    add(root, old)
    assert "<script>" not in (root / "simple/demo/index.html").read_text()
    site.uv("install", "demo", "--index", (root / "simple").as_uri(), env=env)
    assert site.execute(VERSION) == "1.0"


def test_the_lines_that_a_browser_shows_install_from_their_channel(root, dist, tmp_path, site, env):
    add(root, *split_set(dist, "1.0.dev20270101+cu.13", platform="any", variant="cu.13"))
    add(root, plain_wheel(dist, "2.0"))
    pip, uv_pip, uv_add, *others = commands_on(browser.dom(root / "index.html"))
    assert [words[-1] for words in others[:2]] == [(root / "simple").as_uri() + "/"] * 2
    assert "--pre" in pip
    assert "--pre" not in others[0]

    site.pip(*pip[1:], env=env)
    assert site.execute(VERSION) == "1.0.dev20270101+cu.13"
    site.uv("uninstall", "demo", "libdemo")
    site.uv(*uv_pip[2:], env=env)
    assert site.execute(VERSION) == "1.0.dev20270101+cu.13"
    (tmp_path / "pyproject.toml").write_text(CONSUMER.format(""))
    run(*uv_add, "--no-sync", "-p", sys.executable, cwd=tmp_path, env=env)
    assert 'name = "libdemo"\nversion = "1.0.dev20270101+cu.13"' in (tmp_path / "uv.lock").read_text()


def test_the_site_url_is_remembered_and_stays_one_word_of_text(root, dist):
    wheelset("index", plain_wheel(dist), "-o", root, "--site-url", "https://example.org/a&b;$(c)'<i>")
    add(root, make_sdist(dist, "other-1.0"), channel="cpu")
    urls = {words[-1].rpartition("=")[2] for words in commands_on((root / "index.html").read_text())}
    assert urls == {f"https://example.org/a&b;$(c)%27%3Ci%3E/{channel}/" for channel in ("cpu", "simple")}


def test_built_variants_go_to_their_channels(root, project, site, env):
    project.configure(
        """
        parts.libdemo.files = ["demo/data.txt"]
        variants.cpu = { default = true, local = "cpu" }
        variants.fast = { name = "demo-fast" }
    """,
        WITH_PARTS,
    )
    project.write({"demo/data.txt": "data"})
    project.build_all("--variant", "all")
    project.build("--variant", "fast", "--sdist")
    result = project.run("index", "dist", "-o", root, "--json")
    files = {(file["channel"], file["project"]) for file in json.loads(result.stdout)["files"]}
    assert files == {("cpu", "demo"), ("cpu", "libdemo"), ("fast", "demo-fast"), ("fast", "libdemo-fast")}
    assert "demo_fast-1.0.tar.gz" in listed(root, "demo-fast", "fast")
    site.uv("install", "demo-fast", "--index", (root / "fast").as_uri(), env=env)
    assert (site.packages / "demo/data.txt").is_file()

    (part,) = (project / "dist").glob("libdemo-*.whl")
    assert add(root.with_name("alone"), part) == [("added", "cpu", part.name)]


def test_a_pure_wheel_of_a_variant_goes_to_its_channel(root, project):
    wheel = project.configure('variants.cpu = { default = true, local = "cpu" }').build()
    assert add(root, wheel) == [("added", "cpu", wheel.name)]


def test_standard_variants_that_arrive_one_by_one_share_a_page(root, project, site, env):
    need_module("variantlib")
    from variantlib.variants_json import VariantsJson

    project.configure(
        """
        parts.libdemo.files = ["demo/data.txt"]
        variants.cpu = { default = true, properties = [] }
        variants.cu13 = { properties = ["nvidia :: cuda_version_lower_bound :: 13.0"] }
    """,
        WITH_PARTS,
    )
    project.write({"demo/data.txt": "data"})
    add(root, *project.build_all("--variant", "cu13"))
    for path in root.rglob("*demo-1.0-variants.json"):
        path.unlink()
    add(root, *project.build_all("--variant", "cpu"))

    document = (root / "simple/demo/demo-1.0-variants.json").read_bytes()
    assert json.loads(document) == json.loads((project / "dist/demo-1.0-variants.json").read_bytes())
    assert set(VariantsJson(json.loads(document)).variants) == {"cu13", "null"}
    assert listed(root)["demo-1.0-variants.json"]["size"] == len(document)
    assert not any("null" in name for name in listed(root, "libdemo", "cpu"))
    with served(root) as server:
        site.pip("install", "demo", "-i", f"{server.url}/simple/", env=env)
    assert (site.packages / "demo/data.txt").is_file()
    assert not (site.packages / "demo-1.0.dist-info/variant.json").exists()
