"""Telling packages and files rules which of the files that they find are generated."""

from __future__ import annotations

from collections.abc import Collection
from typing import TYPE_CHECKING, NamedTuple

from wheelset.produce.build import Build
from wheelset.produce.generated import has_record
from wheelset.wheel.manifest import Entry

if TYPE_CHECKING:
    from wheelset.produce.generated.leftovers import Leftovers


class Generated(NamedTuple):
    current: Collection[str] = ()
    """The files that this build generates."""
    declared: Collection[str] = ()
    """Those of them that a command's `outputs` name, which a package takes although git ignores them."""
    leftovers: Leftovers | None = None

    def without_leftovers(self, entries: list[Entry]) -> list[Entry]:
        if self.leftovers is None:
            return entries
        return self.leftovers.drop_from(entries)


def built_generated(build: Build, generated: set[str]) -> Generated:
    """For a build whose native part is done. It also brings the record up to date."""
    if not generated and not has_record(build):
        return Generated()
    from wheelset.produce.generated.leftovers import Leftovers, record_generated

    if build.precompiled:
        return Generated(leftovers=Leftovers.of_precompiled(build))
    record_generated(build, generated)
    declared: set[str] = set()
    if build.plan.config.commands:
        from wheelset.produce.commands.job import declared_products

        declared = declared_products(build, generated)
    return Generated(generated, declared, Leftovers.of_build(build, generated))


def previewed_generated(build: Build) -> Generated:
    if not has_record(build):
        return Generated()
    from wheelset.produce.commands.job import command_jobs
    from wheelset.produce.generated.leftovers import Leftovers

    if build.precompiled:
        return Generated(leftovers=Leftovers.of_precompiled(build))
    return Generated(leftovers=Leftovers.of_preview(build, [job.key for job in command_jobs(build)]))
