"""Ways in which the code of `demo` may lead Windows from demo/_m.pyd to demo/lib/core.dll, and what to make of each."""

_HEAD = "import ctypes, glob, os, sys\nfrom pathlib import Path\nhere = os.path.dirname(os.path.abspath(__file__))\n"


def _init(code, **others):
    files = {f"demo/{name}.py": _HEAD + text for name, text in others.items()}
    return {"demo/__init__.py": _HEAD + code, **files}


_ADD = "os.add_dll_directory(os.path.join(here, 'lib'))"
_IN_PTH = (
    "import os, sys; os.add_dll_directory(os.path.join(sys.prefix, 'Lib', 'site-packages', 'demo', '{}'))"
)
_FUNCTIONS = """
def _folders(root):
    found = []
    for name in ('bin', 'lib'):
        found.append(root / name)
    return [folder for folder in found if folder.is_dir()]
for folder in _folders(Path(__file__).resolve().parent):
    os.add_dll_directory(str(folder))
"""
_UPWARDS = """
folder = os.path.join(here, 'lib', 'a', 'b', 'c')
while not os.path.isdir(folder):
    folder = os.path.dirname(folder)
os.add_dll_directory(folder)
"""

LAYOUTS = {
    "nothing": (_init(""), "unreached"),
    "a join": (_init(_ADD), "found"),
    "another folder": (_init("os.add_dll_directory(os.path.join(here, os.pardir))"), "unreached"),
    "a comment": (_init(f"# {_ADD}"), "unreached"),
    "an f-string in other case": (_init("os.add_dll_directory(f'{here}\\\\LIB')"), "found"),
    "parents": (_init("os.add_dll_directory(Path(__file__).parents[1] / 'demo' / 'lib')"), "found"),
    "the package's path": (_init("os.add_dll_directory(__path__[0] + os.sep + 'lib')"), "found"),
    "functions and lists": (_init(_FUNCTIONS), "found"),
    "a helper module": (_init("from . import _dlls", _dlls=_ADD), "found"),
    "a helper's helper": (_init("from . import a", a="from . import b", b=_ADD), "unproven"),
    "only a test": (
        {**_init(""), "demo/tests/x.py": _HEAD + _ADD.replace("here", "here, '..'")},
        "unreached",
    ),
    "another package": (
        {**_init(""), "other/__init__.py": _HEAD + _ADD.replace("here", "here, '../demo'")},
        "unreached",
    ),
    "a .pth file": ({**_init(""), "demo.pth": _IN_PTH.format("lib")}, "found"),
    "a .pth file with another folder": ({**_init(""), "demo.pth": _IN_PTH.format("")}, "unreached"),
    "PATH": (
        _init("os.environ['PATH'] = os.path.join(here, 'lib') + os.pathsep + os.environ['PATH']"),
        "unreached",
    ),
    "a user's variable": (_init("os.add_dll_directory(os.environ.get('CUDA_PATH', here))"), "unreached"),
    "the package's variable": (
        _init("os.environ['DLLS'] = here + '/lib'\nos.add_dll_directory(os.environ['DLLS'])"),
        "unproven",
    ),
    "a preload": (_init("ctypes.WinDLL(os.path.join(here, 'lib', 'core.dll'))"), "found"),
    "preloads by a glob": (_init("for f in glob.glob(here + '/lib/*.dll'): ctypes.CDLL(f)"), "found"),
    "another preload": (_init("ctypes.WinDLL('kernel32')"), "unreached"),
    "an opener that is not imported": (
        _init("", util="def load(path): return ctypes.CDLL(path)"),
        "unreached",
    ),
    "a walk upwards": (_init(_UPWARDS), "unproven"),
    "an alias": (_init("add = os.add_dll_directory\nadd(here + '/lib')"), "unproven"),
    "an imported name": (
        _init(
            "from .config import UP\nos.add_dll_directory(os.path.join(here, 'a', UP))",
            config="UP = '../lib'",
        ),
        "unproven",
    ),
    "a computed name": (_init("os.add_dll_directory(os.path.join(here, 'bil'[::-1]))"), "unproven"),
}
