"""Shared compiler caches and remote compilers, against real servers that the tests start on loopback."""

import json
import socket
import subprocess
import time
from contextlib import contextmanager

import pytest
from support import need
from support.commands import run
from support.compiling import module_source

pytestmark = pytest.mark.slow


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


@contextmanager
def serving(port, *command, **more):
    with subprocess.Popen(list(map(str, command)), stdout=subprocess.DEVNULL, **more) as server:
        try:
            for _ in range(200):
                with socket.socket() as probe:
                    if probe.connect_ex(("127.0.0.1", port)) == 0:
                        break
                time.sleep(0.05)
            yield
        finally:
            server.terminate()


@pytest.fixture
def redis(tmp_path):
    need("redis-server")
    port = free_port()
    with serving(
        port, "redis-server", "--bind", "127.0.0.1", "--port", port, "--save", "", "--dir", tmp_path
    ):
        yield f"redis://127.0.0.1:{port}"


@pytest.fixture
def checkouts(copy_of):
    """Two checkouts in different folders. Each has three sources for CMake, and a C and a CUDA one in an extension."""
    need("nvcc")
    files = {"m.c": module_source("_m"), "k.cu": "__global__ void k() {}"}
    tool = (
        '[tool.wheelset]\nextensions = [{ name = "plain._m", sources = ["m.c", "k.cu"], cuda-archs = "9.0" }]'
    )
    return [copy_of("plain", folder).write(files).append(tool) for folder in ("one", "deeper/two")]


def test_ccache_on_redis_serves_another_checkout(checkouts, redis, tmp_path):
    need("ccache")
    wheels = []
    for index, checkout in enumerate(checkouts):
        env = {"CCACHE_DIR": tmp_path / f"local{index}", "CCACHE_REMOTE_STORAGE": redis}
        wheels.append(checkout.build("--launcher=ccache", env=env).read_bytes())
    counts = dict(line.split() for line in run("ccache", "--print-stats", env=env).stdout.splitlines())
    assert counts["cache_miss"] == "0"
    assert int(counts["direct_cache_hit"]) + int(counts["preprocessed_cache_hit"]) == 5
    assert wheels[0] == wheels[1]


def test_sccache_on_redis_serves_another_checkout(checkouts, redis):
    need("sccache")
    for checkout in checkouts:
        # Each checkout has a server of its own, as it would on another machine.
        env = {"SCCACHE_REDIS_ENDPOINT": redis, "SCCACHE_SERVER_PORT": free_port()}
        try:
            checkout.build("--launcher=sccache", env=env)
            stats = json.loads(run("sccache", "--show-stats", "--stats-format=json", env=env).stdout)["stats"]
        finally:
            run("sccache", "--stop-server", env=env, status=None)
    # sccache gives nvcc the source's absolute path, so a shared CUDA object would name the other checkout.
    assert stats["cache_misses"]["counts"]["CUDA"] == 1
    assert stats["cache_hits"]["counts"]["C/C++"] == 4
    assert "C/C++" not in stats["cache_misses"]["counts"]


def test_sccache_never_serves_another_checkouts_object(copy_of, site, tmp_path):
    need("sccache")
    env = {"SCCACHE_DIR": tmp_path / "cache", "SCCACHE_SERVER_PORT": free_port()}
    try:
        for answer in ("41", "43"):
            checkout = copy_of("plain", answer).edit("native/core.h", "42", answer)
            wheel = checkout.build("--launcher=sccache", env=env)
            assert site.install(wheel).execute("import plain; print(plain.value())") == answer
    finally:
        run("sccache", "--stop-server", env=env, status=None)


def test_distcc_compiles_each_c_source_remotely(checkouts, tmp_path):
    need("distcc", "distccd")
    port = free_port()
    log = tmp_path / "distccd.log"
    daemon = f"distccd --no-detach --daemon --listen 127.0.0.1 --allow 127.0.0.1 --port {port} --log-stderr --enable-tcp-insecure"
    with log.open("w") as file, serving(port, *daemon.split(), stderr=file):
        env = {"DISTCC_HOSTS": f"127.0.0.1:{port}", "DISTCC_FALLBACK": "0", "DISTCC_DIR": tmp_path}
        checkouts[0].build("--launcher=distcc", env=env)
    assert log.read_text().count("COMPILE_OK") == 4
