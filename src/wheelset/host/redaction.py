"""Hides the passwords and tokens of URLs in any text."""

from __future__ import annotations

import re
from typing import Any, TextIO

_MASK = "****"

# Most hooks print no URL, so these are compiled only when one does. None of them may break indented JSON.
# A lone user name is how tokens are given. The last "@" counts, since a password may hold a bare one.
_USER_INFO = r"(?!git@)[^\s/?#\"]+@(?![^\s/?#\"@]*@)"
_HOST = r"(?:[\w-]+\.|localhost\b|\[)"
_USER = rf"(?!{_HOST}[\w.-]*:\d+\b)[^\s/:\[\"]*:(?!\d*[:,.]?(?:[\s\"]|$))"
# Only known schemes, since a search path such as /bin:/opt/python@3.13 looks much the same.
_AFTER_ONE_SLASH = r"(?:(?<=http:/)|(?<=https:/)|(?<=ftp:/)|(?<=ssh:/)|(?<=\bs3:/)|(?<=\bgs:/))(?!/)"
_USER_AND_PASSWORD = "|".join(
    (
        rf"(?<=://){_USER_INFO}(?={_HOST})",
        # A bare "/", "?", "#", quote or space makes it no valid URL, and so an error will quote it.
        rf"(?<=://){_USER}(?:(?!://)\S){{1,1000}}@",
        rf"(?<=://){_USER_INFO}",
        rf"(?<=://){_USER}[^\n/@\"]{{1,200}}@",
        # A URL that was taken for a path has lost one of its slashes.
        rf"{_AFTER_ONE_SLASH}(?:{_USER_INFO}(?={_HOST})|{_USER}[^\s\"]{{1,200}}@)",
    )
)
_QUERY = r":/[^\s?]{1,2000}\?\S+"
_PARAMETER = r"(?<=[?&])([\w.%-]+=)?([^\s&#\"'\\<>;,)]*[^\s&#\"'\\<>;,):.])"
_SECRET_NAME = r"(?i)(token|key|keyid|sig|signature|secret|pass|passw(or)?d|pwd|auth|credentials?|jwt|code)=$"
_SHORTEST_UNNAMED_TOKEN = 8


def hide_credentials(text: str) -> str:
    """Apply it before cutting a text short, since half a URL cannot be recognised."""
    if ":/" not in text or ("@" not in text and "?" not in text):
        return text
    text = re.sub(_USER_AND_PASSWORD, f"{_MASK}@", text)
    return re.sub(_QUERY, lambda url: re.sub(_PARAMETER, _hide_parameter, url[0]), text)


def _hide_parameter(parameter: re.Match[str]) -> str:
    name = parameter[1] or ""
    # As in "?t=...", or with no name at all.
    is_unnamed_token = len(name) <= len("t=") and len(parameter[2]) >= _SHORTEST_UNNAMED_TOKEN
    if is_unnamed_token or re.search(_SECRET_NAME, name):
        return name + _MASK
    return parameter[0]


def hide_credentials_in(data: Any) -> Any:
    """The same for every string in data that could be JSON."""
    if isinstance(data, str):
        return hide_credentials(data)
    if isinstance(data, dict):
        return {hide_credentials_in(key): hide_credentials_in(value) for key, value in data.items()}
    if isinstance(data, list):
        return [hide_credentials_in(item) for item in data]
    return data


def urls_with_credentials(text: str) -> list[str]:
    """The URLs in a text that hold a password or a token, with that hidden. A placeholder is neither."""
    urls = re.findall(r"[a-z][a-z0-9+.-]{0,20}://[^\s\"']+", text)
    return [hidden for url in urls if (hidden := hide_credentials(url)) != url and "${" not in url]


class RedactingStream:
    """Stands in for stdout or stderr, so that nothing that is printed has to think of credentials."""

    def __init__(self, stream: TextIO) -> None:
        self._stream = stream

    def write(self, text: str) -> int:
        self._stream.write(hide_credentials(text))
        return len(text)

    def __getattr__(self, name: str) -> Any:
        return getattr(self._stream, name)
