"""The wheels and sdists of a release open whole: their build record, stamp and generated modules' data."""

import json

import pytest
from support.commands import wheelset, written
from support.compiling import CompilerLog
from support.projects import unpack
from support.releases import assert_sample_works, take_events
from support.wheels import member, payload, requires

pytestmark = pytest.mark.slow


def build_record(wheel):
    return json.loads(member(wheel, "/wheelset-build.json"))


def assert_record_is_kept(before, after, changed=()):
    old = build_record(before)
    new = build_record(after)
    kept = [key for key in old if key not in changed]
    assert {key: new.get(key) for key in kept} == {key: old[key] for key in kept}


def test_they_pass_check(released_wheels):
    report = json.loads(wheelset("check", "--json", *released_wheels).stdout)
    assert [wheel["ok"] for wheel in report["wheels"]] == [True, True]
    # Only the record and the loader's data can say where the libraries of a main wheel alone come from.
    assert ": ok" in wheelset("check", released_wheels.main).stdout


def test_they_serve_as_precompiled_wheels(released_wheels, sample, site, tmp_path):
    log = CompilerLog(tmp_path)
    sample.append("edited = True", "src/sample/__init__.py")
    wheels = sample.build_all(f"--precompiled={released_wheels.main}", env=log.env)
    assert log.take() == []
    assert take_events(sample) == []
    assert_sample_works(site.install(*wheels))
    assert site.execute("import sample; print(sample.edited)") == "True"


def test_they_are_refused_as_precompiled_wheels_of_other_sources(released_wheels, sample):
    sample.edit("native/core.h", "42", "43")
    assert "native/core.h" in sample.refuse(f"--precompiled={released_wheels.main}")


def test_their_part_serves_as_a_prebuilt_part(released_wheels, sample, site, tmp_path):
    log = CompilerLog(tmp_path)
    main = sample.build(f"--prebuilt-part={released_wheels.part}", env=log.env)
    assert log.take() == ["extra.c", "module.c", "tool.c"]
    assert_sample_works(site.install(released_wheels.part, main))


def test_their_halves_mix_with_current_halves_of_the_same_build(released_wheels, current_wheels, site):
    assert_sample_works(site.install(released_wheels.part, current_wheels.main))
    assert_sample_works(site.install(current_wheels.part, released_wheels.main))


def test_edit_renames_them_with_their_generated_modules(released_wheels, site, tmp_path):
    edited = written(wheelset("edit", *released_wheels, "--name=renamed", "--version=2.0", "-o", tmp_path))
    (part,) = tmp_path.glob("librenamed-2.0-*.whl")
    (main,) = tmp_path.glob("renamed-2.0-*.whl")
    assert requires(main) == ["librenamed==2.0"]
    assert_record_is_kept(released_wheels.main, main, changed=["build", "parts"])
    assert_record_is_kept(released_wheels.part, part, changed=["build"])
    assert_sample_works(site.install(*edited))
    assert site.execute("from sample import build_info as b; print(b.name, b.version)") == "renamed 2.0"

    site.uv("uninstall", "librenamed")
    assert "librenamed==2.0" in site.execute("import sample", status=1)


def test_split_divides_them_further(released_wheels, site, tmp_path):
    headers, rest = written(
        wheelset("split", released_wheels.part, "--part=headers=libsample/include/**", "-o", tmp_path)
    )
    extra, main = written(
        wheelset("split", released_wheels.main, "--part=extra=sample/_extra.*", "-o", tmp_path)
    )
    assert payload(headers) == ["libsample/include/core.h"]
    assert_record_is_kept(released_wheels.main, main, changed=["outputs", "parts"])
    assert_sample_works(site.install(headers, rest, extra, main))


def test_repair_finds_nothing_to_change(released_wheels, site, tmp_path):
    repaired = written(wheelset("repair", *released_wheels, "-o", tmp_path))
    for wheel in released_wheels:
        assert payload(tmp_path / wheel.name) == payload(wheel)
        assert_record_is_kept(wheel, tmp_path / wheel.name)
    assert_sample_works(site.install(*repaired))


def test_an_sdist_builds_with_the_identity_in_its_stamp(release, sample, site, tmp_path):
    commit = sample.commit()
    (sdist,) = release.installed.build(sample, "--sdist", "--variant=tuned", "--version=2.5")
    part, main = unpack(sdist, tmp_path / "unpacked").build_all()
    assert part.name.startswith("libsample_tuned-2.5-")
    assert main.name.startswith("sample_tuned-2.5-")
    assert_sample_works(site.install(part, main))
    assert site.execute("from sample import build_info as b; print(b.variant, b.commit)") == f"tuned {commit}"
