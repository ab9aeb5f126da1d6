"""Wheels for tests that install packages with no network."""

import zipfile
from pathlib import Path


def build_wheel(folder, name, version="1.0", requires=(), code="", script=None, files=None):
    """A wheel of one module, whose VALUE is its version unless `code` says otherwise."""
    info = f"{name}-{version}.dist-info"
    headers = ["Metadata-Version: 2.1", f"Name: {name}", f"Version: {version}"]
    members = {
        f"{name}.py": f"VALUE = {version!r}\n{code}",
        f"{info}/METADATA": "\n".join(headers + [f"Requires-Dist: {line}" for line in requires]) + "\n",
        f"{info}/WHEEL": "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py2-none-any\nTag: py3-none-any\n",
        f"{info}/entry_points.txt": f"[console_scripts]\n{script} = {name}:main\n" if script else "",
        **(files or {}),
    }
    members[f"{info}/RECORD"] = "".join(f"{member},,\n" for member in [*members, f"{info}/RECORD"])
    path = Path(folder, f"{name}-{version}-py2.py3-none-any.whl")
    path.parent.mkdir(parents=True, exist_ok=True)
    with zipfile.ZipFile(path, "w") as wheel:
        for member, content in members.items():
            entry = zipfile.ZipInfo(member)
            entry.external_attr = 0o100755 << 16
            wheel.writestr(entry, content)
    return path
