"""The HTML pages of the simple repository API, which are what a plain web server gives to installers."""

from __future__ import annotations

from html import escape

from wheelset.commands.index.pages import API_VERSION, ChannelPage, ListedFile, ProjectPage
from wheelset.host import report
from wheelset.wheel.index_files import GENERATOR

_PAGE = """<!DOCTYPE html>
<html lang="en">
<head>
<meta charset="utf-8">
<meta name="pypi:repository-version" content="{api_version}">
{generator}
<meta name="color-scheme" content="light dark">
<title>{title}</title>
</head>
<body>
<h1>{title}</h1>
{links}
</body>
</html>
"""


def project_html(page: ProjectPage) -> str:
    return _page(f"Links for {page.name}", [_file_link(file) for file in page.files.values()])


def channel_html(channel: str, page: ChannelPage) -> str:
    names = [escape(name) for name in sorted(page.projects)]
    return _page(f"Projects in {channel}", [f'<a href="{name}/">{name}</a><br>' for name in names])


def _page(title: str, links: list[str]) -> str:
    return _PAGE.format(
        api_version=API_VERSION, generator=GENERATOR, title=escape(title), links="\n".join(links)
    )


def _file_link(file: ListedFile) -> str:
    attributes = {"href": file.url}
    if file.sha256:
        attributes["href"] += f"#sha256={file.sha256}"
    if file.requires_python:
        attributes["data-requires-python"] = file.requires_python
    if file.metadata_sha256:
        attributes["data-core-metadata"] = f"sha256={file.metadata_sha256}"
        # The name that pip knew before 23.2.
        attributes["data-dist-info-metadata"] = attributes["data-core-metadata"]
    if file.yanked:
        attributes["data-yanked"] = "" if file.yanked is True else file.yanked
    # The standard has these two only in JSON, but uv reads them here.
    attributes["data-size"] = str(file.size)
    attributes["data-upload-time"] = file.upload_time
    spelled = " ".join([f'{name}="{escape(value)}"' for name, value in attributes.items()])
    facts = f"{report.size(file.size)}, {escape(file.upload_time[:10])}"
    return f"<a {spelled}>{escape(file.filename)}</a> {facts}<br>"
