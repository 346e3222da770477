"""Every key of `[tool.wheelset]`. Validation, the reference page and the JSON schema all come from here."""

from wheelset.config import values
from wheelset.config.table import REQUIRED, Affects, Table, Templating, key

Scalar = bool | int | str
Conditions = dict[str, Scalar | list[Scalar]]

CUDA_COMPRESS_MODES = ("default", "size", "balance", "speed", "none")
USES = ("torch", "torch-stable", "pybind11", "numpy", "openmp", "mpi")


class Required(Table):
    """A file that the wheel must hold."""

    pattern: str = key(REQUIRED, "A glob on paths in the wheel.")
    hint: str | None = key(None, "What to tell the user when nothing matches.")


class Sdist(Table):
    """Changes to the files of the sdist."""

    include: list[str] = key(
        [], "Globs of files to add, even ones that git ignores. A glob that matches nothing is an error."
    )
    exclude: list[str] = key([], "Files to leave out, in gitignore syntax.")


class VersionSource(Table):
    """Where a dynamic version comes from."""

    file: str | None = key(None, "A file with a bare version, or a `.py` file that assigns `__version__`.")
    regex: str | None = key(
        None,
        "A regular expression that finds the version in `file`. It has a group named `value`, or groups "
        "named `major`, `minor` and `patch`.",
        convert=values.version_regex,
    )
    git: bool = key(False, "Take the version from the latest git tag.")
    match: list[str] | str = key(
        [],
        "Globs of the git tags that are this project's versions, such as `core-v*`. By default, all but "
        "those that name another component of the repository.",
        convert=values.as_list,
    )
    nightly: str = key(
        "date",
        "Whether a nightly's version holds only the date, or also the number of that day's run.",
        choices=("date", "date+run"),
    )


class Option(Table):
    """A switch or choice that users set by `-C NAME=VALUE` or the variable `NAME`."""

    default: Scalar = key(REQUIRED, 'Its value when nobody sets it. With `"auto"`, CMake decides.')
    help: str = key("", "A description, for `wheelset build --help` and the build's list of options.")
    choices: list[str] = key([], "The allowed values.")


class Command(Table):
    """A program to run in the build, such as make, cargo or a code generator."""

    run: list[str] = key(
        REQUIRED, "The program and its arguments. No shell is involved.", convert=values.not_empty
    )
    inputs: list[str] = key([], "Globs of the files that the command reads.")
    outputs: list[str] = key(
        [],
        "Globs of the files that the command writes. If `inputs` is set too, the command is skipped while "
        "both are unchanged.",
    )
    cwd: str = key(".", "The folder in which the command runs.")
    env: dict[str, str] = key(
        {}, "Environment variables to set for the command. It also gets every option as a variable."
    )
    env_inputs: list[str] = key(
        [],
        "Environment variables that the command reads where wheelset cannot see it. When one changes, the "
        "command runs again without its earlier outputs.",
    )
    stage: str = key(
        "before",
        "Whether the command runs before CMake, or after CMake and the extensions.",
        choices=("before", "after"),
    )


class CMake(Table):
    """The CMake build. On when `CMakeLists.txt` exists; `cmake = false` turns it off."""

    source_dir: str = key(".", "The folder that holds `CMakeLists.txt`.")
    version: str | None = key(
        None, "The CMake versions that work, such as `>=3.28`.", convert=values.specifier
    )
    defines: dict[str, Scalar | list[str]] = key(
        {}, "CMake cache variables, as with `-D`. The project's options are passed without being listed."
    )
    forward_env: list[str] = key(
        [], "Globs of environment variables to pass to CMake as cache variables, such as `USE_*`."
    )
    args: list[str] = key([], "More arguments for the configure step.")
    preset: str | None = key(None, "A configure preset.")
    generator: str | None = key(
        None,
        "The generator, Ninja by default. `-G` in the arguments, the preset and `CMAKE_GENERATOR` come first, in that order.",
    )
    extra_build_types: list[str] = key([], "More build types to build and install into the same wheel.")
    targets: list[str] = key([], "The targets to build; all by default.")
    components: list[str] = key([], "The components to install; all by default.")
    install: bool = key(
        True,
        "Whether to run CMake's install step. Without it, take the built files from `{cmake}` with "
        "`files` rules, or have CMake write them to `{cmake.platlib}`.",
    )
    install_dir: str = key(
        "",
        "The install prefix, as a folder below site-packages, such as the package's name.",
        convert=values.wheel_folder,
    )
    install_targets: list[str] = key(
        [],
        "Targets that do the installing, such as LLVM's `install-distribution`, in place of the default "
        "install step.",
    )
    move: dict[str, str] = key(
        {},
        "Moves installed files within the wheel. Each key is a folder or a glob, and its value is the new "
        "folder. The key `.` takes all the rest.",
        convert=values.wheel_folders,
    )
    scikit_build_modules: bool = key(
        False, "Offer the CMake modules of classic scikit-build, such as PythonExtensions."
    )
    unity: bool | int = key(
        False,
        "A unity build: compile several of a target's sources as one. A number says how many.",
        convert=values.batch_size,
    )
    unity_exclude: list[str] = key([], "Globs of sources that are compiled alone in spite of `unity`.")
    pch: dict[str, list[str]] | list[str] = key(
        {},
        "C++ headers to precompile, by target. A plain list applies to every target that can find those "
        "headers.",
        convert=values.headers_by_target,
    )


class Flags(Table):
    """Compiler flags by language."""

    c: list[str] = key([], "For C, and for C that Cython writes.")
    cxx: list[str] = key([], "For C++.")
    cuda: list[str] = key([], "For nvcc.")
    hip: list[str] = key([], "For hipcc.")
    cython: list[str] = key([], "For Cython. `--cplus` makes it write C++.")
    swig: list[str] = key([], "For SWIG. `-c++` makes it write C++.")


class Compilers(Table):
    """Compilers for one extension, in place of `CC` and `CXX`."""

    c: str | None = key(None, "The C compiler.")
    cxx: str | None = key(None, "The C++ compiler.")


class Extension(Table):
    """An extension module built without CMake. Entries with one `name` merge."""

    name: str = key(
        REQUIRED,
        "The module's import name, such as `ember._ops`. With a `*` in it, this entry adds its keys to "
        "every extension that matches.",
        convert=values.module_name,
    )
    sources: list[str] = key(
        [],
        "Globs of C, C++, CUDA, HIP, Cython and SWIG files, or a cffi builder as `build.py:ffi`. "
        "A glob that starts with `!` takes matches out.",
    )
    optional: bool = key(
        False,
        "Whether `pip install` and other install builds go on without the module if it cannot be built.",
    )
    suffix: str | None = key(
        None,
        "The end of the module's file name, such as `.so`, in place of the one that Python uses.",
        convert=values.file_suffix,
    )
    uses: list[str] = key([], "Libraries whose headers and flags wheelset supplies.", choices=USES)
    pkg_config: list[str] = key([], "Packages whose flags pkg-config gives, such as `libxml-2.0 >= 2.9`.")
    include_dirs: list[str] = key([], "Folders of headers.")
    defines: dict[str, Scalar] | list[str] = key(
        {},
        'Macros, as a table or as `"NAME=VALUE"` strings. `true` is 1 and `false` is 0.',
        convert=values.macros,
    )
    flags: Flags = key(Flags(), "Compiler flags.")
    file_flags: dict[str, list[str]] = key({}, "More compiler flags for the sources that each glob matches.")
    unity: bool | int = key(
        False,
        "A unity build: compile several sources as one. A number says how many.",
        convert=values.batch_size,
    )
    unity_exclude: list[str] = key([], "Globs of sources that are compiled alone in spite of `unity`.")
    pch: list[str] = key([], "Headers to precompile, such as `torch/extension.h`.", convert=values.headers)
    libraries: list[str] = key(
        [],
        "Libraries to link, by name or by path. `!NAME` drops one that a cffi builder or Cython directive asks for.",
    )
    library_dirs: list[str] = key([], "Folders of libraries.")
    link_flags: list[str] = key([], "Linker flags.")
    compiler: Compilers = key(Compilers(), "Compilers for this extension, in place of `CC` and `CXX`.")
    cuda_archs: list[str] | str = key(
        [],
        "The NVIDIA GPUs to compile for, such as `8.0` or `9.0+PTX`. `TORCH_CUDA_ARCH_LIST` overrides this.",
        convert=values.as_list,
    )
    file_cuda_archs: dict[str, list[str] | str] = key(
        {},
        "GPU architectures for the sources that each glob matches, in place of any other list.",
        convert=values.gpu_archs_by_glob,
    )
    cuda_compress: str | None = key(
        None,
        "How nvcc compresses this extension's GPU code, in place of the project's `cuda-compress`.",
        choices=CUDA_COMPRESS_MODES,
    )
    rdc: bool = key(
        False,
        "Relocatable device code, so that kernels can call across files. `-rdc=true` in the flags says the same.",
    )
    rocm_archs: list[str] | str = key(
        [],
        "The AMD GPUs to compile for, such as `gfx90a`. `PYTORCH_ROCM_ARCH` overrides this.",
        convert=values.as_list,
    )
    torch_minimum: str | None = key(
        None,
        "With `torch-stable` in `uses`, the oldest torch that the module must run on, such as `2.9`.",
        convert=values.major_minor,
    )

    @property
    def source_globs(self) -> list[str]:
        """`sources`, without the variable that follows a cffi builder."""
        return [values.split_builder(source)[0] for source in self.sources]


class Files(Table):
    """A rule that adds files from anywhere to the wheel, prebuilt binaries included."""

    from_: str = key(REQUIRED, "A file, a folder or a glob. The folders below the first wildcard are kept.")
    to: str = key(
        REQUIRED,
        "The folder in the wheel. May start with `{scripts}`, `{headers}` or `{data}`.",
        convert=values.wheel_folder,
    )
    rename: str | None = key(None, "A new name for the one file that `from` matches.")
    optional: bool = key(False, "Whether matching nothing is acceptable.")
    hint: str | None = key(None, "What to tell the user when nothing matches.")


class Generate(Table):
    """A file that is written into the wheel, such as the project's own version module."""

    path: str = key(REQUIRED, "The file's path in the wheel.", convert=values.wheel_file)
    template: str | None = key(None, "The file's text.", templates=Templating.FILE)
    template_file: str | None = key(None, "A file that holds that text, in place of `template`.")


class FromWheel(Table):
    """A library that another distribution supplies."""

    pattern: str = key(
        REQUIRED, "A glob on the library's name as binaries ask for it, such as `libcudart.so*`."
    )
    requirement: str = key(
        REQUIRED, "The requirement that supplies the library. It is added to the wheel's requirements."
    )
    dir: str | None = key(
        None,
        "The library's folder in site-packages. Not needed if the distribution is installed, or is one of "
        "NVIDIA's.",
        convert=values.wheel_folder,
    )
    extra: str | None = key(
        None,
        "Require the distribution only under this extra. Users who go without need the library on their "
        "system.",
    )


class Preload(Table):
    """Libraries to load at import, though nothing links to them."""

    name: str = key(
        REQUIRED, "The group's name, by which the loader's functions `available` and `error` report on it."
    )
    libraries: list[str] = key(REQUIRED, "File names, in the order to load them.", convert=values.not_empty)
    global_: bool = key(
        False, "Make their symbols visible to whatever is loaded later, as `RTLD_GLOBAL` does."
    )
    optional: bool = key(False, "Whether the import goes on if they cannot be loaded.")


class Libraries(Table):
    """Where the shared libraries that binaries depend on come from."""

    system: list[str] = key([], "Globs of libraries that users must supply, and that are never bundled.")
    dlopen: list[str] = key([], "Libraries opened by name at run time. They are bundled under that name.")
    keep_names: list[str] = key([], "Globs of bundled libraries that get no hash in their names.")
    ignore: list[str] = key([], "Globs of binaries in the wheel to treat as plain data.")
    allow_undefined: list[str] = key(
        [], "Globs of symbols, mangled or not, that something outside the wheel defines at run time."
    )
    search: list[str] = key([], "More folders in which to look for libraries to bundle.")
    loader: str | None = key(
        None,
        "A name for the generated module that loads libraries, such as `ember._libs`. Your code must then "
        "import it, and `__init__.py` is not edited.",
        convert=values.module_name,
    )
    clear_execstack: bool = key(False, "Clear the executable-stack flag of prebuilt libraries.")
    from_wheel: list[FromWheel] = key(
        [], "Libraries that other distributions supply.", templates=Templating.STRICT
    )
    preload: list[Preload] = key([], "Groups of libraries to load at import.")


class Precompiled(Table):
    """Where a build finds a precompiled wheel, whose binaries it takes in place of compiling."""

    stores: list[str] = key(
        [],
        "Where to look for precompiled wheels: folders, find-links pages and simple indexes.",
        templates=Templating.STRICT,
    )
    inputs: list[str] = key(
        [],
        "Globs of the sources of binaries that you build outside wheelset. A precompiled wheel must then "
        "match those too.",
    )
    take: list[str] = key(
        [],
        "Globs of more files to take from a precompiled wheel that another tool built. By default, only "
        "the non-Python files that the checkout lacks are taken.",
    )


class PartCMake(Table):
    """How to build a part alone."""

    targets: list[str] = key([], "The targets to build.")
    components: list[str] = key([], "The components to install.")


class Part(Table):
    """Another distribution, made of some of the wheel's files."""

    files: list[str] = key(
        [], "The part's files, as globs on paths in the wheel. A glob that starts with `!` takes matches out."
    )
    name: str | None = key(
        None,
        "The part's distribution name. The default is this table's name, in which a variant's name "
        "replaces the project's: `libember` becomes `libember-gpu`.",
        templates=Templating.STRICT,
    )
    package: str | None = key(
        None,
        "Move the part's files to an import package of this name. By default they keep their paths.",
        convert=values.identifier,
    )
    extra: str | None = key(None, "The main wheel requires the part only under this extra.")
    dependencies: list[str] = key(
        [],
        "The part's requirements. Another part among them is pinned to the same version.",
        templates=Templating.STRICT,
    )
    cmake: PartCMake = key(PartCMake(), "What CMake builds when `--part` asks for this part alone.")
    prebuilt_defines: dict[str, Scalar] = key(
        {},
        "CMake cache variables that are set when `--prebuilt-part` supplies this part, so that your CMake "
        "files can find it and not build it.",
    )


class Provider(Table):
    """The plug-in that tells an installer which properties of a namespace a machine has (PEP 850)."""

    requires: list[str] = key(
        REQUIRED, "The requirements that install the plug-in.", convert=values.not_empty
    )
    plugin_api: str | None = key(None, "The plug-in's object, as `module:name`.")


class Cells(Table):
    """Some combinations of the matrix. A key that is left out stands for every value in the matrix's list."""

    python: list[str] | str = key([], "Python versions.", convert=values.python_versions)
    variant: list[str] | str = key([], "Variants.", convert=values.distinct)
    torch: list[str] | str = key([], "torch versions.", convert=values.torch_versions)
    target: list[str] | str = key([], "Targets.", convert=values.distinct)


class Matrix(Table):
    """The builds of a release: one cell for each combination of the lists' values."""

    python: list[str] = key([], "Python versions, such as `3.12` or `3.14t`.", convert=values.python_versions)
    variant: list[str] = key([], "Variants.", convert=values.distinct)
    torch: list[str] = key([], "Exact torch versions, such as `2.9.1`.", convert=values.torch_versions)
    target: list[str] = key([], "Targets, such as `linux_aarch64` or `win_amd64`.", convert=values.distinct)
    exclude: list[Cells] = key([], "Combinations to leave out.")
    include: list[Cells] = key([], "Combinations to add, whatever `exclude` says.")
    torch_index: dict[str, str] | str = key(
        {},
        "The index that torch is installed from, or a table of them by variant. The default is the installer's.",
    )

    def torch_index_of(self, variant: str | None) -> str | None:
        if isinstance(self.torch_index, str):
            return self.torch_index
        return self.torch_index.get(variant or "")


# uv knows its built-in providers by their plugin-api.
KNOWN_PROVIDERS = {
    "nvidia": Provider(
        requires=["nvidia-variant-provider"], plugin_api="nvidia_variant_provider.plugin:NvidiaVariantPlugin"
    )
}


def _required(items: list[str | Required]) -> list[Required]:
    return [Required(pattern=item) if isinstance(item, str) else item for item in items]


class BuildConfig(Table):
    """The keys that can stand in `[tool.wheelset]` itself, in a variant, and in a `when` block."""

    name: str | None = key(
        None,
        "The distribution's name in a release build, in place of `project.name`.",
        templates=Templating.STRICT,
    )
    local: str | None = key(
        None,
        'The label after the `+` in the version of a release build, such as `cu130`, or `"none"`.',
        templates=Templating.STRICT,
    )
    local_suffix: str | None = key(
        None, "Text to add to the local version label, after a dot.", templates=Templating.STRICT
    )
    version: VersionSource = key(VersionSource(), "Where a dynamic version comes from.")
    readme: str | None = key(None, "The readme file.", field="readme", templates=Templating.TEXT)
    license_files: list[str] = key(
        [], "Globs of more licence files.", field="license-files", templates=Templating.TEXT
    )
    classifiers: list[str] = key([], "More classifiers.", field="classifiers")
    dependencies: list[str] = key(
        [],
        "Requirements to add to `project.dependencies`.",
        field="dependencies",
        templates=Templating.STRICT,
    )
    extras: dict[str, list[str]] = key(
        {},
        "Requirements to add to `project.optional-dependencies`, by extra.",
        field="optional-dependencies",
        templates=Templating.STRICT,
    )
    requirements: list[str] = key(
        [],
        "Files in pip's format whose requirements are added to `project.dependencies`.",
        field="dependencies",
        templates=Templating.TEXT,
    )
    extras_requirements: dict[str, list[str]] = key(
        {},
        "Requirements files for `project.optional-dependencies`, by extra.",
        field="optional-dependencies",
        templates=Templating.TEXT,
    )
    url_requirements: str = key(
        "keep",
        "What to do with a requirement that is a URL, which PyPI refuses: keep it, or reduce it to its name.",
        choices=("keep", "name"),
    )
    pins: dict[str, str] = key(
        {},
        "Makes the wheel require a build dependency, such as torch, at the version that it was built "
        "against. The value says how strictly.",
        choices=("exact", "minor", "minimum", "local", "none"),
    )
    scripts: dict[str, str] = key({}, "More console scripts.", field="scripts")
    entry_points: dict[str, dict[str, str]] = key({}, "More entry points, by group.", field="entry-points")
    build_requires: list[str] = key(
        [],
        "Requirements to add to `build-system.requires`, as for one variant or platform.",
        affects=Affects.METADATA | Affects.CONFIGURING,
        templates=Templating.TEXT,
    )
    packages: dict[str, str] | list[str] = key(
        {},
        "The Python packages to pack: a list of folders or modules, or a table from import name to "
        "folder. The default is `src/NAME`, `NAME` or `python/NAME`.",
        convert=values.packages,
        affects=Affects.FILES,
        templates=Templating.TEXT,
    )
    exclude: list[str] = key(
        [],
        "Paths in the wheel to leave out, in gitignore syntax.",
        affects=Affects.FILES,
        templates=Templating.TEXT,
    )
    require: list[str | Required] = key(
        [],
        "Globs that must each match a file in the wheel, or the build fails.",
        convert=_required,
        affects=Affects.NOTHING,
        templates=Templating.TEXT,
    )
    unfinished: list[str] = key(
        [],
        "Notes of what is still to be moved by hand, which `wheelset init` writes. Nothing is built until "
        "you delete them.",
        affects=Affects.NOTHING,
    )
    build_info: str | None = key(
        None,
        "Generate a module with the version, the commit and the options, at this path in the wheel.",
        convert=values.module_path,
        affects=Affects.NOTHING,
        templates=Templating.TEXT,
    )
    generate: list[Generate] = key(
        [], "Files that are written from templates.", affects=Affects.FILES, templates=Templating.TEXT
    )
    python_tag: str | None = key(
        None,
        "The wheel's Python and ABI tags, such as `cp310-abi3`, `cp315-abi3.abi3t` or `py3-none`. The "
        "default follows from the binaries.",
        convert=values.python_tag,
        affects=Affects.METADATA | Affects.BINARIES,
    )
    pure: bool | None = key(
        None, "`false` gives a platform tag to a wheel that has no binaries.", affects=Affects.NOTHING
    )
    max_size: str | int | None = key(
        None,
        "The largest size of each wheel, such as `100 MiB`.",
        convert=values.size,
        affects=Affects.NOTHING,
    )
    toolkit: str | None = key(
        None,
        "The GPU toolkit that the build needs, such as `cuda` or `cuda>=13,<14`.",
        convert=values.toolkit,
    )
    gpu_archs: list[str] | str = key(
        [],
        "The NVIDIA GPUs that the wheel keeps code for, such as `9.0`. Variants that differ only in this "
        "share one compile.",
        convert=values.gpu_archs,
        affects=Affects.CONFIGURING | Affects.BINARIES,
    )
    gpu_optional: list[str] = key(
        [],
        "Globs of kernels or binaries that need not have code for each of `gpu-archs`.",
        affects=Affects.NOTHING,
    )
    cuda_compress: str | None = key(
        None, "How nvcc compresses GPU code.", choices=CUDA_COMPRESS_MODES, affects=Affects.CONFIGURING
    )
    sdist: Sdist = key(
        Sdist(), "Changes to the files of the sdist.", affects=Affects.NOTHING, templates=Templating.TEXT
    )
    options: dict[str, Scalar | Option] = key(
        {},
        "The project's own build switches, such as `USE_CUDA`. A table declares one. A plain value sets "
        "it, or declares it with that default.",
        affects=Affects.METADATA | Affects.CONFIGURING,
    )
    settings: dict[str, Scalar] = key(
        {}, "The project's own defaults for settings.", affects=Affects.METADATA | Affects.CONFIGURING
    )
    env: dict[str, str | dict[str, Scalar]] = key(
        {},
        "Gives your project's own environment variables an effect. "
        '`EMBER_JOBS = "jobs"` passes the value on to that setting, option or variable. '
        '`DEBUG = { build-type = "Debug" }` sets those entries when the variable is true. '
        "If an entry is `{value}`, it gets the value, and the table applies whenever the variable is set.",
        affects=Affects.METADATA | Affects.CONFIGURING,
    )
    commands: list[Command] = key(
        [],
        "Programs to run in the build, such as make, cargo or a code generator.",
        affects=Affects.FILES | Affects.BINARIES,
        templates=Templating.TEXT,
    )
    cmake: bool | CMake = key(
        True,
        "How CMake is run, or `false` not to run it.",
        affects=Affects.METADATA | Affects.FILES | Affects.CONFIGURING | Affects.BINARIES,
        templates=Templating.TEXT,
    )
    extensions: list[Extension] = key(
        [],
        "Extension modules built without CMake.",
        affects=Affects.METADATA | Affects.FILES | Affects.BINARIES,
        templates=Templating.TEXT,
    )
    files: list[Files] = key(
        [],
        "Rules that add files from outside the packages, such as prebuilt binaries.",
        affects=Affects.FILES,
        templates=Templating.TEXT,
    )
    libraries: Libraries = key(
        Libraries(),
        "Where the shared libraries that binaries depend on come from.",
        templates=Templating.TEXT,
    )
    precompiled: Precompiled = key(
        Precompiled(),
        "Where a build finds a precompiled wheel, whose binaries it takes in place of compiling.",
        templates=Templating.TEXT,
    )
    parts: dict[str, Part] = key(
        {},
        "More distributions, each made of some of the wheel's files, such as a native core.",
        templates=Templating.TEXT,
    )

    @property
    def package_sources(self) -> dict[str, str]:
        """Each package's path in the wheel, and its source. Reading has turned a list into this."""
        assert isinstance(self.packages, dict)
        return self.packages


class When(BuildConfig):
    """Keys that apply while every `if` holds and no `unless` does."""

    if_: Conditions = key(
        {}, "Conditions that must all hold. A list means any of its values.", affects=Affects.NOTHING
    )
    unless: Conditions = key({}, "Conditions of which none may hold.", affects=Affects.NOTHING)


class Variant(BuildConfig):
    """A flavour of the project."""

    default: bool = key(False, "Build this variant when none is named.")
    properties: list[str] | None = key(
        None,
        "Makes a standard variant wheel (draft PEP 825) with these `namespace :: feature :: value` "
        "strings. An empty list makes the null variant, which suits any machine.",
        convert=values.properties,
    )
    when: list[When] = key([], "Blocks that apply to this variant only, after those of `[tool.wheelset]`.")


class Config(BuildConfig):
    """`[tool.wheelset]`."""

    when: list[When] = key([], "Blocks of keys that apply only under a condition, in the order written.")
    variants: dict[str, Variant] = key({}, "The project's flavours, such as `cpu` and `cu130`.")
    matrix: Matrix = key(Matrix(), "The builds of a release, for `--matrix`.")
    providers: dict[str, Provider] = key(
        {},
        "For standard variant wheels: the plug-in for each namespace of `properties`. `nvidia` is known "
        "already.",
    )
