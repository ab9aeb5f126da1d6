"""Two devices of PoCL in place of GPUs."""

import pytest

from harness import BINARY, PATIENCE

BUILD = BINARY.parent.parent
VARIABLES = {
    "OCL_ICD_VENDORS": "pocl.icd",
    "POCL_DEVICES": "pthread pthread",
    "POCL_MAX_PTHREAD_COUNT": "2",
    "POCL_CACHE_DIR": str(BUILD / "pocl-cache"),
    "STOKER_OPENCL_TYPE": "cpu",
}
# PoCL compiles each kernel at its first use. One worker runs all these tests, so that it does so once.
MARKS = [pytest.mark.extended("opencl"), pytest.mark.unsanitized, pytest.mark.xdist_group("opencl")]
COMPILING = 10 * PATIENCE
