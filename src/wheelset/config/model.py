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

    include: list[str] = key([], "Globs of more files, even ignored ones. Each must match.")
    exclude: list[str] = key([], "Files to leave out, in gitignore syntax.")


class VersionSource(Table):
    """Where a dynamic version comes from."""

    file: str | None = key(None, "A file with a bare version, or a `.py` file that assigns `__version__`.")
    regex: str | None = key(
        None,
        "Finds the version in `file`, as the group `value`, or as `major`, `minor` and `patch`.",
        convert=values.version_regex,
    )
    git: bool = key(False, "Take the version from the latest git tag.")
    match: list[str] | str = key(
        [],
        "Globs of the tags that count, such as `core-v*`. By default, those that name no other component.",
        convert=values.as_list,
    )
    nightly: str = key("date", "The form of nightly versions.", choices=("date", "date+run"))


class Option(Table):
    """A switch or choice that users set by `-C NAME=VALUE` or the variable `NAME`."""

    default: Scalar = key(REQUIRED, 'Its value when nobody sets it. With `"auto"`, CMake decides.')
    help: str = key("", "Shown by `--help` and in the summary.")
    choices: list[str] = key([], "The allowed values.")


class Command(Table):
    """Another build system, or a generator."""

    run: list[str] = key(
        REQUIRED, "The program and its arguments. No shell is involved.", convert=values.not_empty
    )
    inputs: list[str] = key([], "Globs of what it reads.")
    outputs: list[str] = key(
        [], "Globs of what it writes. With `inputs`, it is skipped while both are unchanged."
    )
    cwd: str = key(".", "Where it runs.")
    env: dict[str, str] = key({}, "More variables. It also gets every option as a variable.")
    env_inputs: list[str] = key(
        [], "Names of more variables that steer it. When one changes, it starts afresh."
    )
    stage: str = key(
        "before", "Whether it runs before CMake or after the extensions.", choices=("before", "after")
    )


class CMake(Table):
    """The CMake build. On when `CMakeLists.txt` exists; `cmake = false` turns it off."""

    source_dir: str = key(".", "The folder that holds `CMakeLists.txt`.")
    version: str | None = key(
        None, "The CMake versions that work, such as `>=3.28`.", convert=values.specifier
    )
    defines: dict[str, Scalar | list[str]] = key({}, "Cache variables. Options are passed as well.")
    forward_env: list[str] = key([], "Patterns of variables to pass as defines.")
    args: list[str] = key([], "More arguments for the configure step.")
    preset: str | None = key(None, "A configure preset.")
    generator: str | None = key(
        None, "The generator. The default is `CMAKE_GENERATOR`, then the preset's, then Ninja."
    )
    extra_build_types: list[str] = key([], "More build types to build and install into the same wheel.")
    targets: list[str] = key([], "The targets to build; all by default.")
    components: list[str] = key([], "The components to install; all by default.")
    install: bool = key(
        True,
        "Whether to install. Without it, `files` rules pick from `{cmake}`, or CMake writes to `{cmake.platlib}`.",
    )
    install_dir: str = key("", "The install prefix, inside site-packages.", convert=values.wheel_folder)
    install_targets: list[str] = key([], "Targets that install, to build in place of the default install.")
    move: dict[str, str] = key(
        {},
        "Other folders in the wheel for what is installed, by folder or glob. `.` stands for all the rest.",
        convert=values.wheel_folders,
    )
    scikit_build_modules: bool = key(
        False, "Offer the CMake modules of classic scikit-build, such as PythonExtensions."
    )
    unity: bool | int = key(
        False,
        "Compile each target's sources in batches. A number is a batch's size.",
        convert=values.batch_size,
    )
    unity_exclude: list[str] = key([], "Globs of sources that are compiled alone in spite of `unity`.")
    pch: dict[str, list[str]] | list[str] = key(
        {},
        "C++ headers to precompile, by target. A list is for every target that finds them.",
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
        "The module's import name. With a `*`, the entry adds to every extension that it matches.",
        convert=values.module_name,
    )
    sources: list[str] = key(
        [],
        "Globs of C, C++, CUDA, HIP, Cython and SWIG files, or a cffi builder as `build.py:ffi`. "
        "`!` takes matches out.",
    )
    optional: bool = key(False, "Whether an install build goes on without it if it cannot be built.")
    suffix: str | None = key(
        None, "The end of its file name, such as `.so`, in place of Python's.", convert=values.file_suffix
    )
    uses: list[str] = key([], "What it is built against.", choices=USES)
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
        False, "Compile the sources in batches. A number is a batch's size.", convert=values.batch_size
    )
    unity_exclude: list[str] = key([], "Globs of sources that are compiled alone in spite of `unity`.")
    pch: list[str] = key([], "Headers to precompile, such as `torch/extension.h`.", convert=values.headers)
    libraries: list[str] = key(
        [],
        "Libraries to link, by name or by path. `!NAME` drops one that a cffi builder or Cython directive asks for.",
    )
    library_dirs: list[str] = key([], "Folders of libraries.")
    link_flags: list[str] = key([], "Linker flags.")
    compiler: Compilers = key(Compilers(), "Compilers.")
    cuda_archs: list[str] | str = key(
        [], "GPU architectures, unless `TORCH_CUDA_ARCH_LIST` is set; same syntax.", convert=values.as_list
    )
    file_cuda_archs: dict[str, list[str] | str] = key(
        {},
        "GPU architectures for the sources that each glob matches, in place of any other list.",
        convert=values.gpu_archs_by_glob,
    )
    cuda_compress: str | None = key(
        None, "In place of the project's `cuda-compress`.", choices=CUDA_COMPRESS_MODES
    )
    rdc: bool = key(
        False,
        "Relocatable device code, so that kernels can call across files. `-rdc=true` in the flags says the same.",
    )
    rocm_archs: list[str] | str = key(
        [], "GPU architectures, unless `PYTORCH_ROCM_ARCH` is set.", convert=values.as_list
    )
    torch_minimum: str | None = key(
        None, "With `torch-stable`, the oldest torch to run on.", convert=values.major_minor
    )

    @property
    def source_globs(self) -> list[str]:
        """`sources`, without the variable that follows a cffi builder."""
        return [values.split_builder(source)[0] for source in self.sources]


class Files(Table):
    """Files from anywhere, prebuilt binaries included."""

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

    path: str = key(REQUIRED, "Its path in the wheel.", convert=values.wheel_file)
    template: str | None = key(None, "Its text, with templates.", templates=Templating.FILE)
    template_file: str | None = key(None, "A file that holds that text, in place of `template`.")


class FromWheel(Table):
    """A library that another distribution supplies."""

    pattern: str = key(REQUIRED, "A glob on the names that binaries ask for.")
    requirement: str = key(REQUIRED, "The distribution. It is added to the wheel's requirements.")
    dir: str | None = key(
        None,
        "Its folder in site-packages. Detected if the distribution is installed.",
        convert=values.wheel_folder,
    )
    extra: str | None = key(None, "Require it only with this extra. Otherwise the system's copy is used.")


class Preload(Table):
    """Libraries to load at import, though nothing links to them."""

    name: str = key(REQUIRED, "The group's name, for the loader's `available` and `error`.")
    libraries: list[str] = key(REQUIRED, "File names, in the order to load them.", convert=values.not_empty)
    global_: bool = key(False, "Make their symbols visible to all that loads later.")
    optional: bool = key(False, "Whether the import survives a failure.")


class Libraries(Table):
    """Where the shared libraries that binaries depend on come from."""

    system: list[str] = key([], "Globs of names that are never bundled.")
    dlopen: list[str] = key([], "Libraries opened by name at run time. They are bundled under that name.")
    keep_names: list[str] = key([], "Globs of bundled libraries that get no hash in their names.")
    ignore: list[str] = key([], "Globs of binaries in the wheel to treat as plain data.")
    allow_undefined: list[str] = key(
        [], "Globs of symbols, mangled or not, that something outside the wheel defines at run time."
    )
    search: list[str] = key([], "More folders in which to look for libraries to bundle.")
    loader: str | None = key(
        None, "The loader's module name, if the project imports it itself.", convert=values.module_name
    )
    clear_execstack: bool = key(False, "Clear the executable-stack flag of prebuilt libraries.")
    from_wheel: list[FromWheel] = key(
        [], "Libraries that other distributions supply.", templates=Templating.STRICT
    )
    preload: list[Preload] = key([], "Groups of libraries to load at import.")


class Precompiled(Table):
    """Where binaries come from when nothing is compiled."""

    stores: list[str] = key([], "Folders, find-links pages and simple indexes.", templates=Templating.STRICT)
    inputs: list[str] = key(
        [], "Globs of native sources that a build outside wheelset reads, so that they are compared too."
    )
    take: list[str] = key(
        [], "Globs to take from a precompiled wheel that has no build record, beyond its non-Python files."
    )


class PartCMake(Table):
    """How to build a part alone."""

    targets: list[str] = key([], "The targets to build.")
    components: list[str] = key([], "The components to install.")


class Part(Table):
    """Another distribution, made of some of the wheel's files."""

    files: list[str] = key([], "Globs on paths in the wheel. `!` takes matches out.")
    name: str | None = key(
        None,
        "Its name. The default is its key, with the project's name replaced by the variant's.",
        templates=Templating.STRICT,
    )
    package: str | None = key(None, "Move its files to this import package.", convert=values.identifier)
    extra: str | None = key(None, "The main wheel needs it only with this extra.")
    dependencies: list[str] = key(
        [], "Its requirements. Naming another part pins that part.", templates=Templating.STRICT
    )
    cmake: PartCMake = key(PartCMake(), "How to build it alone.")
    prebuilt_defines: dict[str, Scalar] = key(
        {}, "Defines for the rest of the build when `prebuilt-part` supplies it."
    )


class Provider(Table):
    """The plug-in that tells an installer which properties of a namespace a machine has (PEP 850)."""

    requires: list[str] = key(REQUIRED, "Its distribution.", convert=values.not_empty)
    plugin_api: str | None = key(None, "Its object, as `module:name`.")


class Cells(Table):
    """Some cells of the matrix. A key that is left out stands for every value in the matrix's list."""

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
    exclude: list[Cells] = key([], "Cells to leave out.")
    include: list[Cells] = key([], "More cells, which `exclude` does not touch.")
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
    """The keys that the top table, a variant and a `when` block share."""

    name: str | None = key(None, "The name of release builds.", templates=Templating.STRICT)
    local: str | None = key(
        None, 'The local version label of release builds, or `"none"`.', templates=Templating.STRICT
    )
    local_suffix: str | None = key(None, "Joined to the label with a dot.", templates=Templating.STRICT)
    version: VersionSource = key(VersionSource(), "Where a dynamic version comes from.")
    readme: str | None = key(None, "The readme file.", field="readme", templates=Templating.TEXT)
    license_files: list[str] = key(
        [], "Globs of more licence files.", field="license-files", templates=Templating.TEXT
    )
    classifiers: list[str] = key([], "More classifiers.", field="classifiers")
    dependencies: list[str] = key([], "More requirements.", field="dependencies", templates=Templating.STRICT)
    extras: dict[str, list[str]] = key(
        {},
        "More optional requirements, by extra.",
        field="optional-dependencies",
        templates=Templating.STRICT,
    )
    requirements: list[str] = key(
        [], "Requirements files, in pip's format.", field="dependencies", templates=Templating.TEXT
    )
    extras_requirements: dict[str, list[str]] = key(
        {}, "Requirements files, by extra.", field="optional-dependencies", templates=Templating.TEXT
    )
    url_requirements: str = key(
        "keep", "`name` reduces a URL requirement to its name, as PyPI demands.", choices=("keep", "name")
    )
    pins: dict[str, str] = key(
        {},
        "Require build dependencies at the version built against.",
        choices=("exact", "minor", "minimum", "local", "none"),
    )
    scripts: dict[str, str] = key({}, "More console scripts.", field="scripts")
    entry_points: dict[str, dict[str, str]] = key({}, "More entry points, by group.", field="entry-points")
    build_requires: list[str] = key(
        [],
        "More build requirements.",
        affects=Affects.METADATA | Affects.CONFIGURING,
        templates=Templating.TEXT,
    )
    packages: dict[str, str] | list[str] = key(
        {},
        "Folders or modules, or a table from import name to folder. The default is `src/NAME`, `NAME` or `python/NAME`.",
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
        "Globs that must each match a file in the wheel.",
        convert=_required,
        affects=Affects.NOTHING,
        templates=Templating.TEXT,
    )
    unfinished: list[str] = key(
        [],
        "What must be done before the wheel is right. A build stops while there is an entry.",
        affects=Affects.NOTHING,
    )
    build_info: str | None = key(
        None,
        "The path in the wheel of a generated module that describes the build.",
        convert=values.module_path,
        affects=Affects.NOTHING,
        templates=Templating.TEXT,
    )
    generate: list[Generate] = key(
        [], "Files that are written from templates.", affects=Affects.FILES, templates=Templating.TEXT
    )
    python_tag: str | None = key(
        None,
        "Such as `cp310-abi3`, `cp315-abi3.abi3t` or `py3-none`. The default follows from the binaries.",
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
        None, "The GPU toolkit that is needed, such as `cuda` or `cuda>=13,<14`.", convert=values.toolkit
    )
    gpu_archs: list[str] | str = key(
        [],
        "The NVIDIA GPUs that the wheel keeps code for. Variants that differ only in this are cut from one compile.",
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
        "Options, declared by a table. A bare value sets one.",
        affects=Affects.METADATA | Affects.CONFIGURING,
    )
    settings: dict[str, Scalar] = key(
        {}, "The project's own defaults for settings.", affects=Affects.METADATA | Affects.CONFIGURING
    )
    env: dict[str, str | dict[str, Scalar]] = key(
        {},
        "Variables that users already know. A name passes the value to that setting, option or variable; "
        "a table sets its entries when the variable is true, or, if one is `{value}`, when it is set.",
        affects=Affects.METADATA | Affects.CONFIGURING,
    )
    commands: list[Command] = key(
        [],
        "Other build systems, and generators.",
        affects=Affects.FILES | Affects.BINARIES,
        templates=Templating.TEXT,
    )
    cmake: bool | CMake = key(
        True,
        "The CMake build.",
        affects=Affects.METADATA | Affects.FILES | Affects.CONFIGURING | Affects.BINARIES,
        templates=Templating.TEXT,
    )
    extensions: list[Extension] = key(
        [],
        "Extension modules built without CMake.",
        affects=Affects.METADATA | Affects.FILES | Affects.BINARIES,
        templates=Templating.TEXT,
    )
    files: list[Files] = key([], "Files from anywhere.", affects=Affects.FILES, templates=Templating.TEXT)
    libraries: Libraries = key(
        Libraries(),
        "Where the shared libraries that binaries depend on come from.",
        templates=Templating.TEXT,
    )
    precompiled: Precompiled = key(
        Precompiled(), "Where binaries come from when nothing is compiled.", templates=Templating.TEXT
    )
    parts: dict[str, Part] = key(
        {}, "More distributions, each made of some of the files.", templates=Templating.TEXT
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
        "Makes it a PEP 825 variant wheel: `namespace :: feature :: value` strings. Empty is the null variant.",
        convert=values.properties,
    )
    when: list[When] = key([], "Blocks that apply to this variant only, after the top table's.")


class Config(BuildConfig):
    """`[tool.wheelset]`."""

    when: list[When] = key([], "Conditional blocks, applied in turn.")
    variants: dict[str, Variant] = key({}, "The project's flavours.")
    matrix: Matrix = key(Matrix(), "The builds of a release, for `--matrix`.")
    providers: dict[str, Provider] = key(
        {}, "For PEP 825 variants: providers by namespace. `nvidia` is known already."
    )
