"""Building `[[tool.wheelset.extensions]]` with Ninja."""

from __future__ import annotations

from functools import partial
from pathlib import Path

from wheelset.binary import read_binary
from wheelset.host import process, report, storage
from wheelset.host.errors import WheelsetError
from wheelset.produce.build import Build
from wheelset.produce.extensions.devices import apply_devices
from wheelset.produce.extensions.graph import Graph
from wheelset.produce.extensions.recipe import Recipe, read_recipe
from wheelset.produce.extensions.steps import add_extension
from wheelset.produce.extensions.uses import apply_uses
from wheelset.produce.inputs.globs import matches_of
from wheelset.produce.ninja.build import NinjaBuild
from wheelset.produce.ninja.manifest import Manifest
from wheelset.produce.ninja.spelling import relative
from wheelset.produce.produced import Produced
from wheelset.target import resources, tools
from wheelset.wheel.content import OnDisk
from wheelset.wheel.manifest import Entry


def build_extensions(build: Build) -> Produced:
    """Compile and link all the extensions, in one run of Ninja."""
    folder = build.build_dir.extensions
    graph = Graph(build.plan.root, folder, build.jobs(resources.MEMORY_PER_GPU_JOB))
    produced = Produced()
    outputs: dict[str, Path] = {}
    for extension in build.plan.config.extensions:
        globs = [pattern for pattern in extension.sources if not pattern.startswith(("!", "{"))]
        produced.watched += globs
        # This comes before the recipe, so that a source that is added in between does not pass for compiled.
        produced.globs |= {str(glob): matches_of(str(glob)) for glob in map(build.path, globs)}
        recipe = read_recipe(build, extension)
        apply_uses(build, recipe)
        produced.toolkits |= apply_devices(build, recipe)
        produced.library_dirs += _library_dirs(recipe)
        path = extension.name.replace(".", "/") + _module_suffix(build)
        outputs[path] = folder / "lib" / path
        add_extension(build, graph, recipe, outputs[path])

    produced.add(_run_ninja(build, graph, list(outputs.values())))
    for path, output in outputs.items():
        _check_exports(path, output)
        entry = Entry(path, OnDisk(output), "tool.wheelset.extensions", executable=True, native=True)
        produced.entries.append(entry)
    return produced


def _library_dirs(recipe: Recipe) -> list[Path]:
    """The folders in which the linker finds the recipe's libraries."""
    files = [Path(name) for name in recipe.libraries if Path(name).is_absolute()]
    return recipe.library_dirs + [file.parent for file in files]


def _module_suffix(build: Build) -> str:
    if not build.plan.stable_abi:
        return build.target.python.ext_suffix
    if build.target.platform.os == "windows":
        return ".pyd"
    return ".abi3.so"


def _run_ninja(build: Build, graph: Graph, outputs: list[Path]) -> Produced:
    root = build.plan.root
    folder = build.build_dir.extensions
    # Left to itself, hipcc compiles for NVIDIA wherever it finds nvcc.
    env = {"HIP_PLATFORM": "amd", **build.toolchain.env}
    program = build.tool("ninja", tools.NINJA, "building extensions")
    manifest = Manifest(program.path, folder / "build.ninja", root, env)
    storage.write_if_changed(folder / "compile_commands.json", graph.compile_commands())
    storage.write_if_changed(manifest.file, graph.text())

    command = [*manifest.command, "-j", str(build.jobs())]
    if report.level == report.VERBOSE:
        command += ["-v", "-d", "explain"]
    ninja = NinjaBuild(build, manifest, [relative(output, root) for output in outputs])
    run = partial(process.run, command, what="compiling the extensions", env=env, cwd=root)
    return ninja.run(run, build.toolchain.identity(*graph.compilers))


def _check_exports(path: str, output: Path) -> None:
    """Check that the module exports the PyInit function that its name calls for."""
    name = path.partition(".")[0].replace("/", ".")
    module = name.removesuffix(".__init__").rpartition(".")[2]
    binary = read_binary(OnDisk(output), path)
    # A name outside ASCII is exported in Punycode.
    if not binary or not name.isascii() or module in binary.modules:
        return
    if binary.modules:
        raise WheelsetError(
            f"{name} exports PyInit_{binary.modules[0]}, so it cannot be imported under its name",
            "make the module's name in the source agree with the extension's",
        )
    report.warn(
        f"{name} does not export PyInit_{module}, so it cannot be imported",
        "that is fine if it is opened by path, as torch.ops.load_library does",
    )
