"""Facts about well-known distributions and libraries, for when they are not at hand to be read."""

from __future__ import annotations

import re

from wheelset.link.search import matches_any

_NVIDIA = {
    "cuda-runtime": ("libcudart.so*", "cudart64_*"),
    "cuda-nvrtc": ("libnvrtc*", "nvrtc*"),
    "cuda-cupti": ("libcupti.so*", "libnvperf_*", "cupti64_*"),
    "cublas": ("libcublas*", "libnvblas.so*", "cublas*"),
    "cudnn": ("libcudnn*", "cudnn*"),
    "cudss": ("libcudss*", "cudss*"),
    "cufft": ("libcufft*", "cufft*"),
    "cufile": ("libcufile*",),
    "curand": ("libcurand.so*", "curand64_*"),
    "cusolver": ("libcusolver*", "cusolver*"),
    "cusparse": ("libcusparse.so*", "cusparse64_*"),
    "cusparselt": ("libcusparseLt.so*", "cusparseLt*"),
    "nccl": ("libnccl.so*",),
    "npp": ("libnpp*", "npp*"),
    "nvfatbin": ("libnvfatbin.so*", "nvfatbin*"),
    "nvjitlink": ("libnvJitLink.so*", "nvJitLink*"),
    "nvjpeg": ("libnvjpeg.so*", "nvjpeg64_*"),
    "nvshmem": ("libnvshmem*",),
    "nvtx": ("libnvToolsExt.so*", "libnvtx3interop.so*", "nvToolsExt64_*"),
    "nvvm": ("libnvvm.so*", "nvvm64_*"),
}
_ALL_NVIDIA = tuple(glob for globs in _NVIDIA.values() for glob in globs)
_NOT_WITH_TORCH = ("cudss", "npp", "nvfatbin", "nvjpeg", "nvvm")
_NVIDIA_WITH_TORCH = tuple(
    glob for component, globs in _NVIDIA.items() if component not in _NOT_WITH_TORCH for glob in globs
)
_ROCM = (
    *(
        "libamdhip64.so*",
        "libamd_comgr.so*",
        "libhiprtc.so*",
        "libMIOpen.so*",
        "librccl.so*",
        "libroctx64.so*",
    ),
    *(
        "libhipblas*",
        "libhipfft.so*",
        "libhiprand.so*",
        "libhipsolver.so*",
        "libhipsparse*",
        "libroctracer64.so*",
    ),
    *("librocblas.so*", "librocfft.so*", "librocrand.so*", "librocsolver.so*", "librocsparse.so*"),
)
_TORCH = (
    *("libtorch.*", "libtorch_*", "libc10.*", "libc10_*", "libshm.*", "libcaffe2_nvrtc.so"),
    *("torch.dll", "torch_*.dll", "c10.dll", "c10_*.dll", "shm.dll", "caffe2_nvrtc.dll"),
    *("libgomp.so*", "libgomp-*", "libomp.dylib", "libiomp5*"),
)
_INTEL_OPENMP = ("libiomp5*",)
_TBB = ("libtbb*", "tbb*.dll")
_INTEL_RUNTIME = ("libimf.so", "libsvml.so", "libintlc.so*", "libirng.so", "libmmd.dll", "svml_dispmd.dll")
_TENSORRT = ("libnvinfer*", "libnvonnxparser*", "nvinfer*", "nvonnxparser*")

# The libraries that installing a distribution brings, in any of its flavours, by a pattern of its name.
_SHIPPED = {
    **{f"nvidia-{component}(-cu\\d+)?": globs for component, globs in _NVIDIA.items()},
    "cuda-toolkit": _ALL_NVIDIA,
    "torch": _TORCH + _NVIDIA_WITH_TORCH + _ROCM,
    "tensorrt(-cu\\d+)?(-libs)?": _TENSORRT,
    "cutensor(-cu\\d+)?": ("libcutensor*", "cutensor*"),
    "rocm(-sdk-.+)?": _ROCM,
    "tensorflow(-cpu|-gpu|-macos)?|tf-nightly": ("libtensorflow_framework.*", "libtensorflow_cc.*"),
    "pyarrow": ("libarrow*", "libparquet*", "arrow*.dll", "parquet.dll"),
    "mkl": ("libmkl_*", "mkl_*.dll", *_INTEL_OPENMP, *_TBB),
    "intel-openmp": _INTEL_OPENMP,
    "tbb": _TBB,
    "intel-cmplr-lib-rt": _INTEL_RUNTIME,
    "intel-sycl-rt|dpcpp-cpp-rt": ("libsycl.so*", "sycl*.dll", *_INTEL_RUNTIME),
}

# The symbols of libraries that belong to a driver, a toolkit or MPI, and that packages are known to preload.
_SYSTEM_SYMBOLS = {
    ("libcuda.so*",): r"cu[A-Z]",
    ("libnvidia-ml.so*",): r"nvml",
    _ALL_NVIDIA: r"_*(cu|nv|p?nccl|npp)",
    _ROCM: r"_*(hip|roc|miopen|p?nccl|amd_comgr)|_Z.*(hip|roc)",
    ("libmpi*", "libopen-*", "libpmi*"): r"(?i)[pqo]?mpi|opal_|orte_|pmi|_Z.*3MPI",
    ("libgomp*", "libomp*", "libiomp5*"): r"GOMP_|omp_|__kmp",
}
_NOT_CXX_OR_PYTHON = r"(?!_Z|_?Py)"
_OTHER_SYMBOLS = {
    ("libc.so*", "libc.musl-*", "ld-*"): _NOT_CXX_OR_PYTHON,
    ("libstdc++.so*",): r"_Z|__cxa|__gxx|__dynamic_cast|__once_proxy",
    ("libpython3*",): r"_?Py",
    ("libtorch_cuda*", "libc10_cuda.so"): r".*(?i:cuda|cudnn|nccl|2at6native|4c10d)",
    ("libGL.so*",): r"gl",
    ("libX11.so*", "libXext.so*", "libXrender.so*"): r"_?X|DPMS",
    ("libICE.so*", "libSM.so*"): r"_?(Ice|Sm)",
    ("libglib-2.0.so*", "libgobject-2.0.so*", "libgthread-2.0.so*"): r"_?g(lib)?_",
    ("libexpat.so*",): r"XML_",
}

# Common requirements that load no library with RTLD_GLOBAL, and so define no symbol for others.
_WITHOUT_GLOBAL_SYMBOLS = frozenset(
    (
        *("attrs", "certifi", "cffi", "click", "colorama", "filelock", "fsspec", "importlib-metadata"),
        *("importlib-resources", "jinja2", "joblib", "matplotlib", "networkx", "ninja", "numpy", "packaging"),
        *("pandas", "pillow", "protobuf", "psutil", "pycparser", "pyyaml", "requests", "scipy", "setuptools"),
        *("six", "sympy", "tomli", "tqdm", "typing-extensions", "tzdata", "wheel"),
    )
)


def is_known_to_ship(distribution: str, library: str) -> bool:
    # By convention, a distribution that exists to hold libfoo is called libfoo.
    stem = re.match(r"lib[^.]+", library.lower().replace("_", "-"))
    if stem and re.fullmatch(rf"{re.escape(stem[0])}(-cu\d+)?", distribution):
        return True
    return any(
        re.fullmatch(pattern, distribution) and matches_any(library, globs)
        for pattern, globs in _SHIPPED.items()
    )


def may_define(library: str, symbol: str) -> bool:
    """Whether a library that cannot be read may define a symbol. An unknown library may define any."""
    for globs, pattern in (_SYSTEM_SYMBOLS | _OTHER_SYMBOLS).items():
        if matches_any(library, globs):
            return re.match(pattern, symbol) is not None
    return True


def is_system_symbol(symbol: str) -> bool:
    """Whether it is of a library such as MPI's, which another package may have preloaded from the user's system."""
    return any(re.match(pattern, symbol) for pattern in _SYSTEM_SYMBOLS.values())


def may_load_globally(distribution: str) -> bool:
    return distribution not in _WITHOUT_GLOBAL_SYMBOLS
