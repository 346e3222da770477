"""Which planned wheels a folder or an index has already.

A wheel's tags follow from its binaries, so a plan cannot know its file name. It is recognized by what the tags serve.
"""

from __future__ import annotations

import os
from collections.abc import Sequence

from packaging.version import Version

from wheelset.host import report
from wheelset.host.errors import UsageError
from wheelset.produce.precompiled.stores import wheel_names
from wheelset.resolve.plan import Plan, WheelPlan
from wheelset.target import Platform
from wheelset.wheel.wheel import Tag, WheelName

_DEFAULT_CHANNEL = "simple"


class Published:
    """The wheels in some stores. Each page is read once."""

    def __init__(self, stores: Sequence[str], plans: list[Plan]) -> None:
        self._stores = stores
        self._listings: dict[tuple[str, str], list[WheelName]] = {}
        self._requested = {Platform.from_tag(plan.requested_tag) for plan in plans if plan.requested_tag}

    def lacking(self, plan: Plan, wheels: list[WheelPlan]) -> list[WheelPlan]:
        return [wheel for wheel in wheels if not self._has(plan, wheel)]

    def _has(self, plan: Plan, wheel: WheelPlan) -> bool:
        for written in self._stores:
            store = plan.templates.expand(written)
            if "://" not in store and not os.path.exists(os.path.expanduser(store)):
                report.note(f"{store} does not exist, so it has no wheel")
                continue
            if os.path.isfile(store) and not store.endswith((".html", ".htm", ".whl")):
                raise UsageError(f"--missing names the file {store}", "name a folder of wheels, or an index")
            for location in _with_channels(store, plan.variant):
                if any(self._is_wheel_of(name, plan) for name in self._listing(location, wheel.name, plan)):
                    return True
        return False

    def _listing(self, store: str, project: str, plan: Plan) -> list[WheelName]:
        key = (store, project)
        if key not in self._listings:
            self._listings[key] = [WheelName.parse(name) for name in wheel_names(store, project, plan.env)]
        return self._listings[key]

    def _is_wheel_of(self, name: WheelName, plan: Plan) -> bool:
        if Version(name.version) != Version(plan.version) or name.label != plan.label:
            return False
        tag = name.tag
        return plan.target.python.installs(tag.python, tag.abi) and self._serves_platform(tag, plan)

    def _serves_platform(self, tag: Tag, plan: Plan) -> bool:
        if tag.platform == "any":
            return True
        platforms = [platform for name in tag.platform.split(".") if (platform := Platform.from_tag(name))]
        if not platforms:
            return False
        # A wheel has the tag that was requested of it, and any older one that it meets too.
        newest = max(platforms, key=lambda platform: platform.version)
        if plan.requested_tag:
            return newest == Platform.from_tag(plan.requested_tag)
        if newest in self._requested:
            return False
        target = plan.target.platform
        # A plain linux tag does not say which C library it is for.
        is_same_libc = newest.libc == target.libc or tag.platform == target.tag
        return newest.os == target.os and newest.arch == target.arch and is_same_libc


def _with_channels(store: str, variant: str | None) -> list[str]:
    """A store may be the top of what `wheelset index` wrote, which has an index for each channel."""
    base, mark, query = store.partition("?") if "://" in store else (store, "", "")
    channels = dict.fromkeys([variant or _DEFAULT_CHANNEL, _DEFAULT_CHANNEL])
    return [store, *(f"{base.rstrip('/')}/{channel}/{mark}{query}" for channel in channels)]
