"""`[[tool.wheelset.generate]]`: files that are written anew for every wheel."""

from __future__ import annotations

from wheelset.config.model import Generate
from wheelset.host.fingerprints import digest_of
from wheelset.produce.build import Build
from wheelset.produce.produced import Produced
from wheelset.resolve.generate import generated_text
from wheelset.wheel.content import Generated, OnDisk
from wheelset.wheel.manifest import Entry, installed_path


def generate_files(build: Build, tables: list[Generate], produced: Produced) -> None:
    """Of two tables with one path the later wins, so that a variant can replace the top table's."""
    plan = build.plan
    toolkits = {**plan.toolkits, **produced.toolkits}
    for table in {table.path: table for table in tables}.values():
        if table.template_file:
            source = plan.root / table.template_file
            produced.templates[str(source)] = digest_of(source)
        text = generated_text(table, plan, toolkits)
        _drop_others(build, table.path, produced)
        is_script = text.startswith("#!")
        produced.entries.append(Entry(table.path, Generated(text), "tool.wheelset.generate", is_script))


def _drop_others(build: Build, path: str, produced: Produced) -> None:
    """Another tool may have left such a file in the checkout, and a precompiled wheel has its own."""
    kept = []
    for entry in produced.entries:
        if installed_path(entry.path) != path:
            kept.append(entry)
        elif isinstance(entry.content, OnDisk):
            build.collector.skip(path, "tool.wheelset.generate writes it")
    produced.entries = kept
