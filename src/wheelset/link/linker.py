"""The link stage for a set of wheels."""

from __future__ import annotations

from dataclasses import dataclass, field

from wheelset.archive.parallel import prompt_switching
from wheelset.host import report
from wheelset.host.errors import Problems
from wheelset.link import tags
from wheelset.link.analysis import analyze
from wheelset.link.binaries import read_set
from wheelset.link.complaints import complain
from wheelset.link.editing import Editor
from wheelset.link.graph import SITE, Location, Node, Outside, Provided, Supplier, Unbundled, is_supplied_by
from wheelset.link.library_graph import LibraryGraph
from wheelset.link.loaders import add_loaders
from wheelset.link.options import LinkOptions, Strip
from wheelset.link.programs import add_launcher, declare_launchers
from wheelset.link.repairs import Repairs, plan_repairs
from wheelset.link.sbom import write_sbom
from wheelset.link.search import Reach
from wheelset.link.symbols import undefined_symbols
from wheelset.wheel.build_record import ProvidedLibrary
from wheelset.wheel.content import Content
from wheelset.wheel.wheel import Wheel
from wheelset.wheel.wheel_set import WheelSet

_STILL_SOUGHT = (Unbundled.OPTIONAL, Unbundled.REDISTRIBUTABLE)


@dataclass(eq=False, repr=False)
class LinkedWheel:
    """One wheel after linking. Its manifest has been edited in place."""

    wheel: Wheel
    nodes: list[Node] = field(default_factory=list)
    platform_tag: str | None = None
    """None if its binaries are as they were, so that the tag that it has still holds."""
    tag_reason: str | None = None
    """Why it has its platform tag, in words that follow "because"."""
    loaders: list[str] = field(default_factory=list)
    symbols: dict[str, Content] = field(default_factory=dict)
    """Debug files, by their paths in a debugger's folder."""

    @property
    def provided(self) -> dict[str, ProvidedLibrary]:
        return {
            location.name: ProvidedLibrary(location.distribution, location.paths[0])
            for location in self.locations
            if isinstance(location, Provided)
        }

    @property
    def left_to_the_system(self) -> set[str]:
        """The libraries that a user may have to install without pip's help."""
        names = set()
        for location in self.locations:
            # A later repair is to look for these again.
            if isinstance(location, Outside) and location.unbundled in _STILL_SOUGHT:
                continue
            is_optional = isinstance(location, Provided) and location.optional
            if is_optional or is_supplied_by(location, Supplier.SYSTEM):
                names.add(location.name)
        return names

    @property
    def locations(self) -> list[Location]:
        return [location for node in self.nodes for location in node.dependencies.values()]


def link(wheel_set: WheelSet, options: LinkOptions) -> list[LinkedWheel]:
    """Make the binaries of the set's writable wheels find their libraries. The main wheel is returned last."""
    search = options.search
    if search.platform_tag and options.release:
        tags.check_requested(search.platform_tag, search.system.platform)
    damage = Problems()
    binaries = read_set(
        wheel_set, options.threads, damage, verify=options.verify_members, describe=search.machine.describe
    )
    damage.raise_any()

    graph = analyze(wheel_set, binaries, search)
    complain(graph, options)
    repairs = plan_repairs(graph, options)
    with prompt_switching(), Editor(options) as editor:
        editor.unpack_ahead(repairs.changes)
        undefined = undefined_symbols(graph) if search.reach > Reach.SET else []
        if options.descriptions:
            options.descriptions.save()
        _check_repairs(repairs, options)

        _place_files(repairs)
        linked = [LinkedWheel(wheel, repairs.graph.nodes_of(wheel)) for wheel in wheel_set.writable]
        if options.strip is Strip.KEEP_SYMBOLS and search.system.format == "pe":
            _collect_pdb_files(linked, options)
        _edit_binaries(linked, repairs, editor)
    for result in linked:
        _credit_bundled(result, options)
        result.loaders = add_loaders(result.wheel, repairs.graph, options)
    if undefined:
        # Most builds have none, and need not import what loads, demangles and explains.
        from wheelset.link.symbol_complaints import complain_of_symbols

        complain_of_symbols(graph, undefined, options)
    if search.reach > Reach.SET:
        _find_platform_tags(linked, repairs.graph, options)
    return linked


def _check_repairs(repairs: Repairs, options: LinkOptions) -> None:
    for node, folder in repairs.across_schemes:
        message = (
            f"{node.path} needs a library in {folder.replace(SITE, 'site-packages')}, "
            "but installers put those two folders in different places, so no relative path leads from one to the other"
        )
        hint = "install libraries inside the package, and programs there or in {scripts}"
        if options.release:
            repairs.problems.add(message, hint)
        else:
            report.warn(message, hint)
    repairs.problems.raise_any()


def _place_files(repairs: Repairs) -> None:
    for node in repairs.bundled:
        node.wheel.manifest.add(node.entry)
        report.step(f"bundling {node.bundled_from} as {node.path}")
    for node, script in repairs.moved_programs.items():
        add_launcher(node, script)
    for wheel in repairs.graph.wheel_set.writable:
        declare_launchers(wheel)


def _credit_bundled(result: LinkedWheel, options: LinkOptions) -> None:
    """List the bundled libraries in the SBOM, and pack their licences."""
    files = [node.bundled_from.resolve() for node in result.nodes if node.bundled_from]
    packages = {}
    if files:
        # Most builds bundle nothing, and need not import what reads package databases.
        from wheelset.link.licenses import pack_licenses
        from wheelset.link.system_packages import find_package

        packages = {file: find_package(file, options.target.env) for file in files}
        pack_licenses(result.wheel, packages, from_project=options.from_project)
    write_sbom(result.wheel, result.nodes, packages)


def _collect_pdb_files(linked: list[LinkedWheel], options: LinkOptions) -> None:
    # Only a Windows wheel needs its reader.
    from wheelset.link.pdb_files import PdbFiles

    files = PdbFiles(options.temporary_dirs)
    for result in linked:
        for node in result.nodes:
            result.symbols |= files.of(node)


def _edit_binaries(linked: list[LinkedWheel], repairs: Repairs, editor: Editor) -> None:
    problems = Problems()
    for result in linked:
        for node in result.nodes:
            with problems.collect():
                if symbols := editor.strip(node):
                    result.symbols[_debug_file_path(node)] = symbols
                if change := repairs.changes.get(node):
                    editor.apply(node, change)
    problems.raise_any()


def _debug_file_path(node: Node) -> str:
    if build_id := node.binary.build_id:
        return f".build-id/{build_id[:2]}/{build_id[2:]}.debug"
    return f"{node.path}.debug"


def _find_platform_tags(linked: list[LinkedWheel], graph: LibraryGraph, options: LinkOptions) -> None:
    problems = Problems()
    for result in linked:
        # A wheel of headers or of Python files can be no more portable than the set that it belongs to.
        nodes = result.nodes or [node for node in graph.nodes if node.wheel.id.name in result.wheel.siblings]
        with problems.collect():
            result.platform_tag, result.tag_reason = tags.platform_tag(nodes, options)
    problems.raise_any()
