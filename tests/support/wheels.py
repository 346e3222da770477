"""Reads and makes wheels without wheelset."""

import base64
import hashlib
import os
import re
import struct
import zipfile
from email.parser import Parser

from support.commands import run


def names(wheel):
    with zipfile.ZipFile(wheel) as archive:
        return archive.namelist()


def payload(wheel):
    """The names of the members outside the dist-info folder."""
    return sorted(name for name in names(wheel) if ".dist-info/" not in name)


def member(wheel, suffix):
    """The bytes of the one member whose name ends with the suffix."""
    (name,) = [name for name in names(wheel) if name.endswith(suffix)]
    with zipfile.ZipFile(wheel) as archive:
        return archive.read(name)


def metadata(wheel):
    return Parser().parsestr(member(wheel, ".dist-info/METADATA").decode())


def requires(wheel):
    return metadata(wheel).get_all("Requires-Dist", [])


def raw_members(wheel):
    """A digest of each member's compressed bytes."""
    digests = {}
    with zipfile.ZipFile(wheel) as archive, open(wheel, "rb") as file:
        for info in archive.infolist():
            # A local header ends with the sizes of the name and the extra field, which precede the data.
            file.seek(info.header_offset + 26)
            name_size, extra_size = struct.unpack("<HH", file.read(4))
            file.seek(name_size + extra_size, os.SEEK_CUR)
            digests[info.filename] = hashlib.sha256(file.read(info.compress_size)).hexdigest()
    return digests


def make_wheel(folder, files, name="demo", version="1.0", tag="py3-none-any", headers=""):
    """A wheel as another tool would write it. ELF files and scripts are executable."""
    dist_info = f"{name}-{version}.dist-info"
    purelib = str(tag.endswith("any")).lower()
    files = dict(files)
    files.setdefault(
        f"{dist_info}/METADATA", f"Metadata-Version: 2.1\nName: {name}\nVersion: {version}\n{headers}"
    )
    files.setdefault(
        f"{dist_info}/WHEEL",
        f"Wheel-Version: 1.0\nGenerator: other\nRoot-Is-Purelib: {purelib}\nTag: {tag}\n",
    )
    for path, data in files.items():
        if isinstance(data, str):
            files[path] = data.encode()
    files.setdefault(f"{dist_info}/RECORD", _record(files, dist_info))

    folder.mkdir(parents=True, exist_ok=True)
    wheel = folder / f"{name}-{version}-{tag}.whl"
    with zipfile.ZipFile(wheel, "w") as archive:
        for path, data in files.items():
            mode = 0o100644
            if data.startswith((b"\x7fELF", b"#!")):
                mode = 0o100755
            info = zipfile.ZipInfo(path)
            info.external_attr = mode << 16
            archive.writestr(info, data, zipfile.ZIP_DEFLATED, compresslevel=3)
    return wheel


def _record(files, dist_info):
    rows = []
    for path, data in files.items():
        digest = base64.urlsafe_b64encode(hashlib.sha256(data).digest()).decode().rstrip("=")
        rows.append(f'"{path}",sha256={digest},{len(data)}\n')
    rows.append(f"{dist_info}/RECORD,,\n")
    return "".join(rows).encode()


def readelf(wheel, suffix, folder, flags="-dW"):
    path = folder / "readelf-input"
    path.write_bytes(member(wheel, suffix))
    return run("readelf", flags, path).stdout


def run_path(wheel, suffix, folder):
    """The kind and value of a member's run path, as readelf sees it."""
    match = re.search(r"\((RPATH|RUNPATH)\).*\[(.*)\]", readelf(wheel, suffix, folder))
    if not match:
        return None
    return match[1], match[2]
