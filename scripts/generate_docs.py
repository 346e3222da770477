"""Writes the reference page and the JSON schema from the configuration model."""

import json
from pathlib import Path

from wheelset.config.describe import json_schema, reference_page

DOCS = Path(__file__).resolve().parent.parent / "docs"


def pages() -> dict[str, str]:
    return {
        "reference.md": reference_page(),
        "wheelset.schema.json": json.dumps(json_schema(), indent=1) + "\n",
    }


if __name__ == "__main__":
    for name, text in pages().items():
        (DOCS / name).write_text(text, encoding="utf-8")
