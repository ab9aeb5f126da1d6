"""Packs the built Python packages, with the engine's library, as a wheel.

Usage: make_wheel.py PACKAGES VERSION FOLDER
"""

import sys
import sysconfig
from pathlib import Path

from wheel.wheelfile import WheelFile  # type: ignore[import-not-found,unused-ignore]

NAME = "stoker_paddle"


def make_wheel(packages: Path, version: str, folder: Path) -> Path:
    # The library is loaded through ctypes, so it suits every Python.
    tag = "py3-none-" + sysconfig.get_platform().replace("-", "_")
    records = {
        "METADATA": f"Metadata-Version: 2.1\nName: {NAME}\nVersion: {version}\nLicense: MIT\n"
        "Summary: PaddlePaddle v1's Python API, on Stoker's engine\n"
        "Requires-Python: >=3.10\nRequires-Dist: numpy\n",
        "WHEEL": f"Wheel-Version: 1.0\nGenerator: stoker\nRoot-Is-Purelib: false\nTag: {tag}\n",
    }
    folder.mkdir(parents=True, exist_ok=True)
    path = folder / f"{NAME}-{version}-{tag}.whl"
    with WheelFile(path, "w") as wheel:
        for file in sorted(packages.rglob("*")):
            if file.is_file() and file.suffix != ".pyc":
                wheel.write(file, str(file.relative_to(packages)))
        for name, text in records.items():
            wheel.writestr(f"{NAME}-{version}.dist-info/{name}", text)
    return path


if __name__ == "__main__":
    print(make_wheel(Path(sys.argv[1]), sys.argv[2], Path(sys.argv[3])))
