"""How the generated loader finds a part."""

from support.commands import run


def test_a_part_installed_by_links_is_found_from_a_zipped_path_entry(copy_of, site, tmp_path):
    plain = copy_of("plain").append(
        '[tool.wheelset.parts.libplain]\nfiles = ["plain/lib/**"]\npackage = "libplain"'
    )
    cache = ("--cache-dir", tmp_path / "cache", "--link-mode=symlink")
    run("uv", "pip", "install", "--python", site.python, "--no-index", *cache, *plain.build_all())
    path = f"{tmp_path}/missing:{next(plain.root.glob('dist/plain*'))}.zip"
    assert site.execute("import plain; print(plain.value())", env={"PYTHONPATH": path}) == "42"
    next(site.packages.glob("libplain/lib/libcore*")).unlink()
    assert "libplain==1.0" in site.execute("import plain", status=1)


def test_a_part_of_another_version_is_passed_over_or_named(copy_of, site, tmp_path):
    plain = copy_of("plain").append(
        '[tool.wheelset.parts.libplain]\nfiles = ["plain/lib/**"]\npackage = "libplain"'
    )
    (part, main), (newer, _) = plain.build_all(), plain.build_all("--version=2")
    assert "libplain-2 is installed" in site.install(newer, main).execute("import plain", status=1)
    site.uv("install", "--no-index", "--target", tmp_path / "other", part)
    assert site.execute("import plain; print(plain.value())", env={"PYTHONPATH": tmp_path / "other"}) == "42"
