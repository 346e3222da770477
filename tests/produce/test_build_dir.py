"""Build dirs that are damaged or cannot be made."""

from support.wheels import member


def test_a_source_tree_that_cannot_hold_the_build_dir(copy_of, tmp_path):
    plain = copy_of("plain").write({"build": "a file of the folder's name, which stops root too"})
    before = set(plain.root.rglob("*"))
    assert member(plain.build("-o", tmp_path / "out"), "libcore.so.1")
    assert set(plain.root.rglob("*")) == before
    assert "removed" in plain.run("clean").stderr


def test_damaged_state_costs_only_time(copy_of):
    plain = copy_of("plain").append('[tool.wheelset]\ncommands = [{ run = ["true"] }]')
    clean = plain.build().read_bytes()
    for damage in (b"", b'{"format": 99}', b"\xff\x00["):
        for path in [
            *plain.root.glob("build/wheelset/*/*.json"),
            *plain.root.glob("build/wheelset/*/*/wheelset-*.json"),
            *plain.root.glob("build/wheelset/*/commands/*"),
        ]:
            path.write_bytes(damage)
        assert plain.build().read_bytes() == clean
