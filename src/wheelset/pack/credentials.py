"""Warns of credentials in what is about to be published."""

from __future__ import annotations

from wheelset.host import report
from wheelset.host.errors import listing
from wheelset.host.redaction import urls_with_credentials


def warn_of_credentials(text: str, label: str) -> None:
    if urls := urls_with_credentials(text):
        report.warn(
            f"{label} holds credentials, which whoever gets it can read:" + listing(dict.fromkeys(urls)),
            "take them out of the URL, and give them to the installer in ~/.netrc",
        )


def warn_of_credentials_in_metadata(text: str, label: str) -> None:
    """The description is passed over, since a README's passwords are examples."""
    headers = text.partition("\n\n")[0]
    warn_of_credentials(headers, label)
