"""What PyPI would refuse in METADATA. The rules are those of warehouse's `forklift/metadata.py`."""

from __future__ import annotations

import io
import re
from collections.abc import Iterator
from email.utils import parseaddr
from typing import NamedTuple

import trove_classifiers
from packaging.metadata import ExceptionGroup, InvalidMetadata, Metadata, RawMetadata, parse_email
from packaging.requirements import InvalidRequirement, Requirement

from wheelset.commands.check.structure import has_standard_license_files
from wheelset.commands.check.verdict import ERROR, WARNING, Verdict

_METADATA_VERSIONS = ("1.0", "1.1", "1.2", "2.1", "2.2", "2.3", "2.4", "2.5")
_MAX_SUMMARY = 512
_MAX_LABEL = 32
_MAX_PORT = 65535
# Each of these has a check of its own, with a better message.
_CHECKED_ELSEWHERE = ("metadata-version", "version", "requires-dist", "requires-python")

_EMAIL_WORD = r"(?:[\w!#$%&'*+/=?^`{|}~-]|[^\x00-\x7f])+"
_DOMAIN_LABEL = r"(?!-)(?:[a-zA-Z0-9-]|[^\x00-\x7f])+(?<!-)"
_EMAIL = re.compile(rf"{_EMAIL_WORD}(\.{_EMAIL_WORD})*@({_DOMAIN_LABEL}\.)+{_DOMAIN_LABEL}(?<!\d)")
_RESERVED_DOMAINS = (".arpa", ".invalid", ".local", ".localhost", ".onion", ".test")


class Refusal(NamedTuple):
    message: str
    hint: str | None = None


def metadata_refusals(text: str) -> Iterator[Refusal]:
    raw, unparsed = _as_uploaded(text)
    version = raw.get("metadata_version", "")
    if version not in _METADATA_VERSIONS:
        yield Refusal(f"PyPI is not known to take Metadata-Version {version}")
    yield from _standard_refusals(raw)
    summary = raw.get("summary", "")
    if len(summary) > _MAX_SUMMARY:
        message = f"the summary has {len(summary)} characters, and PyPI takes {_MAX_SUMMARY}"
        yield Refusal(message, "shorten project.description, and move the rest to the readme")
    if raw.get("license") and raw.get("license_expression"):
        yield Refusal("PyPI refuses License beside License-Expression", "keep only the expression")
    if "project-url" in unparsed:
        yield Refusal("PyPI refuses two project URLs with one label", "rename one")
    yield from _email_refusals(raw)
    yield from _classifier_refusals(raw)
    yield from _url_refusals(raw)
    yield from _requirement_refusals(raw)


def _as_uploaded(text: str) -> tuple[RawMetadata, dict[str, list[str]]]:
    """PyPI judges the form that an uploader fills in from METADATA, which has no empty or unknown field."""
    raw, unparsed = parse_email(text.encode(errors="surrogateescape"))
    for field in [field for field, value in raw.items() if value in ("", [""])]:
        del raw[field]  # type: ignore[misc]
    if not has_standard_license_files(raw.get("metadata_version", "")):
        # setuptools wrote this field for years before it was standard, so twine leaves it out.
        raw.pop("license_files", None)
    return raw, unparsed


def _standard_refusals(raw: RawMetadata) -> Iterator[Refusal]:
    """PyPI starts with the validation of `packaging`."""
    try:
        Metadata.from_raw(raw)
    except ExceptionGroup as group:
        for error in sorted(group.exceptions, key=str):
            if isinstance(error, InvalidMetadata) and error.field not in _CHECKED_ELSEWHERE:
                yield Refusal(f"PyPI refuses invalid metadata: {error}")
    except (RecursionError, SyntaxError):
        yield Refusal("PyPI refuses metadata that cannot be parsed")


def _email_refusals(raw: RawMetadata) -> Iterator[Refusal]:
    """Only the syntax. PyPI's email-validator would bring a DNS library along."""
    for text in (raw.get("author_email", ""), raw.get("maintainer_email", "")):
        # A list of several addresses gives none here, or the first, as it does on PyPI.
        _, address = parseaddr(text)
        if address and (not _EMAIL.fullmatch(address) or address.lower().endswith(_RESERVED_DOMAINS)):
            yield Refusal(
                f'PyPI refuses the email address "{address}"', "write a valid address, or remove it"
            )


def _classifier_refusals(raw: RawMetadata) -> Iterator[Refusal]:
    for classifier in dict.fromkeys(raw.get("classifiers", [])):
        if classifier in trove_classifiers.deprecated_classifiers:
            successors = trove_classifiers.deprecated_classifiers[classifier]
            hint = f'use "{successors[0]}"' if successors else "remove it"
            yield Refusal(f'PyPI refuses the deprecated classifier "{classifier}"', hint)
        elif classifier.startswith("Private ::"):
            yield Refusal(
                f'the classifier "{classifier}" keeps it off PyPI',
                "remove that classifier if the package is meant for PyPI",
            )
        elif classifier not in trove_classifiers.classifiers:
            hint = "see https://pypi.org/classifiers/; if it is new, upgrade trove-classifiers"
            yield Refusal(f'PyPI does not know the classifier "{classifier}"', hint)


def _url_refusals(raw: RawMetadata) -> Iterator[Refusal]:
    urls = [url for url in (raw.get("home_page"), raw.get("download_url")) if url]
    for label, url in raw.get("project_urls", {}).items():
        urls.append(url)
        if not 0 < len(label) <= _MAX_LABEL:
            yield Refusal(f'PyPI refuses the URL label "{label}"', f"give it 1 to {_MAX_LABEL} characters")
    for url in dict.fromkeys(urls):
        if not _is_web_url(url):
            yield Refusal(
                f'PyPI refuses the URL "{url}"', "give a valid one that starts with https:// or http://"
            )


def _is_web_url(url: str) -> bool:
    """PyPI quotes what is odd in the rest of a URL, and lets a malformed host pass."""
    port = re.match(r"\w+://[^/?#]*:([0-9]{1,9})(?:[/?#]|$)", url)
    if port and int(port[1]) > _MAX_PORT:
        return False
    return url.lower().startswith(("http:", "https:")) and url.count("#") < 2


def _requirement_refusals(raw: RawMetadata) -> Iterator[Refusal]:
    required = raw.get("requires_dist", [])
    for line in [*required, *raw.get("provides_dist", []), *raw.get("obsoletes_dist", [])]:
        try:
            requirement = Requirement(line)
        except (InvalidRequirement, RecursionError, SyntaxError):
            # Every check reports an invalid Requires-Dist.
            if line not in required:
                yield Refusal(f'PyPI refuses "{line}", which is not a requirement')
            continue
        if requirement.url:
            message = f"PyPI refuses the URL requirement on {requirement.name}"
            yield Refusal(message, 'write url-requirements = "name"')


def check_description(text: str, verdict: Verdict) -> None:
    """PyPI refuses a description that does not render, and only reStructuredText can fail to."""
    raw, _ = _as_uploaded(text)
    description = raw.get("description", "")
    content_type = raw.get("description_content_type", "text/x-rst")
    if not description.strip() or content_type.partition(";")[0].strip().lower() != "text/x-rst":
        return
    try:
        from readme_renderer import rst
    except ImportError:
        message = "the description is reStructuredText, and whether PyPI can render it was not checked"
        verdict.add(WARNING, "pypi", message, "run `pip install readme-renderer`")
        return
    complaints = io.StringIO()
    if rst.render(description, stream=complaints) is None:
        reason = complaints.getvalue().partition("\n")[0].replace("<string>:", "line ")
        message = f"PyPI cannot render the description as reStructuredText: {reason}"
        verdict.add(ERROR, "pypi", message, "correct it; if it is Markdown, give the readme the suffix .md")
