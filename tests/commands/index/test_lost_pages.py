"""An index that was copied without its JSON pages."""

from support.index import add, plain_wheel, refusal


def test_an_html_page_alone_shows_that_a_project_has_published_files(root, dist):
    add(root, plain_wheel(dist))
    for page in list(root.rglob("index.json")):
        page.unlink()
    assert str(root / "simple/demo/index.json") in refusal(root, plain_wheel(dist, "2.0"))
