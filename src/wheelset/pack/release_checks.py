"""What is checked only of wheels that are meant for other machines."""

from __future__ import annotations

from wheelset.host import report
from wheelset.link import cpu_level
from wheelset.link.linker import LinkedWheel
from wheelset.pack.native_flags import warn_of_native_flags
from wheelset.pack.verify import verify
from wheelset.produce.build import Build


def check_release(build: Build, linked: list[LinkedWheel]) -> None:
    nodes = [node for result in linked for node in result.nodes]
    for fault in cpu_level.isa_faults(nodes):
        report.warn(fault, cpu_level.REMEDY)
    if nodes and not build.precompiled:
        warn_of_native_flags(build)
    if build.plan.settings.verify:
        verify(build, linked)
