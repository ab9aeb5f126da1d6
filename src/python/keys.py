"""Cache keys: a digest of everything that decides what an installation gives.

Nothing here may depend on the job's id or on the path of its copy.
"""

import hashlib
import os
import platform
import sys
import sysconfig

import common

# Raise this when the same inputs come to give a different layer.
FORMAT = "1"

APPTAINER_LABELS = "/.singularity.d/labels.json"

BUILD_VARIABLES = [
    "CC",
    "CFLAGS",
    "CMAKE_ARGS",
    "CPPFLAGS",
    "CUDA_HOME",
    "CUDA_PATH",
    "CXX",
    "CXXFLAGS",
    "FORCE_CUDA",
    "LDFLAGS",
    "PYTORCH_ROCM_ARCH",
    "TORCH_CUDA_ARCH_LIST",
]

_probed = {}  # type: dict[str, list[str]]


def digest(parts):
    # type: (list[str]) -> str
    return hashlib.sha256(common.to_bytes("\0".join(parts))).hexdigest()[:32]


def libc_version():
    # type: () -> str
    try:
        return str(os.confstr("CS_GNU_LIBC_VERSION"))
    except (ValueError, OSError):
        loaders = [path for path in common.list_folder("/lib") if "ld-musl" in path]
        return " ".join(path + " " + str(os.path.getsize(path)) for path in loaders)


def gpu_architectures():
    # type: () -> list[str]
    # Drivers before 510 do not know compute_cap, but a model's name implies it.
    for field in ("compute_cap", "name"):
        output = common.probe(["nvidia-smi", "--query-gpu=" + field, "--format=csv,noheader"])
        if output is not None:
            # A build that sees no device leaves its kernels out.
            hidden = os.environ.get("CUDA_VISIBLE_DEVICES") in ("", "-1")
            return sorted(set(output.split("\n"))) + ["hidden" if hidden else "visible"]
    return []


def build_identity():
    # type: () -> list[str]
    """What shapes code that is compiled here, beyond what a wheel's tags say. Often nothing."""
    if "gpus" not in _probed:
        _probed["gpus"] = gpu_architectures()
    return [name + "=" + os.environ[name] for name in BUILD_VARIABLES if name in os.environ] + _probed["gpus"]


def installer_cache(usual):
    # type: (str) -> str
    """A part of pip's or uv's own cache, which would else supply a wheel built for another GPU."""
    return os.path.join(usual, "stoker-" + digest(build_identity()))


def image_identity():
    # type: () -> list[str]
    """A name may come to mean another image, so the engine's id or Apptainer's labels go with it."""
    image = os.environ.get("CONTAINER_IMAGE_ID") or os.environ.get("STOKER_IMAGE")
    if not image or not os.path.exists(APPTAINER_LABELS):
        return [image] if image else []
    with open(APPTAINER_LABELS, "rb") as labels:
        return [image, common.to_text(labels.read())]


def node_identity():
    # type: () -> list[str]
    parts = [FORMAT, os.path.realpath(sys.executable), sys.prefix, sys.version]
    parts += [str(sysconfig.get_config_var("SOABI")), str(sys.maxunicode)]
    return parts + [platform.machine(), libc_version()] + build_identity() + image_identity()
