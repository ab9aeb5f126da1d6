"""Errors and warnings that point at the user's own line."""

import logging
import os
import sys
import time
from types import FrameType

PACKAGES = os.path.dirname(os.path.dirname(os.path.abspath(__file__)))
OUR_FOLDERS = (os.path.join(PACKAGES, "paddle", ""), os.path.join(PACKAGES, "py_paddle", ""))
STANDARD_LIBRARY = os.path.join(os.path.dirname(os.__file__), "")

# What v1 had, and this trainer has not.
ABSENT_NAMES = """
    bilinear_interp_layer block_expand_layer convex_comb_layer conv_shift_layer cross_entropy_with_selfnorm
    ctc_error_evaluator ctc_layer column_sum_evaluator eos_layer gradient_printer_evaluator hsigmoid
    interpolation_layer lambda_cost linear_comb_layer maxframe_printer_evaluator maxid_printer_evaluator
    maxout_layer nce_layer out_prod_layer pad_layer pnpair_evaluator power_layer print_layer priorbox_layer
    repeat_layer rotate_layer sampling_id_layer selective_fc_layer seq_concat_layer seq_reshape_layer
    seqtext_printer_evaluator spp_layer sum_to_one_norm_layer tensor_layer trans_layer value_printer_evaluator
    warp_ctc_layer Layer Settings TrainData TestData ProtoData PyData SimpleData Inputs Outputs model_type
    default_decay_rate default_device default_initial_mean default_initial_std default_momentum
"""

NESTED_SEQUENCES = "nested sequences are not supported; flatten them, or make each subsequence a sample"


class ConfigError(ValueError):
    """A mistake in a config, a provider or their data. `place` is where, if the stack does not show that."""

    def __init__(self, message: str, place: str | None = None) -> None:
        super().__init__(f"{place}: {message}" if place else message)
        self.has_place = place is not None


class GlogFormatter(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        stamp = time.strftime("%m%d %H:%M:%S", time.localtime(record.created))
        microseconds = int(record.created % 1 * 1e6)
        origin = f"{os.getpid():5} {record.filename}:{record.lineno}"
        return f"{record.levelname[0]}{stamp}.{microseconds:06} {origin}] {super().format(record)}"


def make_logger() -> logging.Logger:
    handler = logging.StreamHandler()
    handler.setFormatter(GlogFormatter())
    made = logging.getLogger("paddle")
    made.addHandler(handler)
    made.setLevel(logging.INFO)
    made.propagate = False
    return made


logger = make_logger()
_warned: set[str] = set()


def warn_once(message: str, place: str | None = None) -> None:
    if message not in _warned:
        _warned.add(message)
        logger.warning("%s: %s", place or user_place(), message, stacklevel=2)


def is_ours(path: str) -> bool:
    return path.startswith(("<frozen", *OUR_FOLDERS))


def is_the_user_s(path: str) -> bool:
    """Whether a file is neither ours nor that of an installed library."""
    installed = path.startswith(STANDARD_LIBRARY) or "/site-packages/" in path or "/dist-packages/" in path
    return not installed and not is_ours(path)


def describe_place(path: str, line: int | None) -> str:
    return f"{path.removeprefix(os.path.join(os.getcwd(), ''))}:{line}"


def user_place() -> str:
    """FILE:LINE of the call that led here."""
    frame: FrameType | None = sys._getframe()
    while frame and is_ours(frame.f_code.co_filename):
        frame = frame.f_back
    return describe_place(frame.f_code.co_filename, frame.f_lineno) if frame else "the config"


def advise_on_name(name: str, known: list[str]) -> str:
    import difflib

    if name in ABSENT_NAMES.split():
        return f"; this trainer does not have v1's {name}"
    nearest = difflib.get_close_matches(name, known, n=1)
    return f"; did you mean '{nearest[0]}'?" if nearest else ""


def explain(exception: BaseException) -> str:
    """One line with the place and the cause. For all but our own errors, it first prints the traceback."""
    import traceback

    frames = list(traceback.walk_tb(exception.__traceback__))
    shown = [(frame, line) for frame, line in frames if not is_ours(frame.f_code.co_filename)]
    blamed = [(frame, line) for frame, line in shown if is_the_user_s(frame.f_code.co_filename)] or shown
    place = f"{describe_place(blamed[-1][0].f_code.co_filename, blamed[-1][1])}: " if blamed else ""
    if isinstance(exception, ConfigError):
        return f"{'' if exception.has_place else place}{exception}"
    if isinstance(exception, SyntaxError) and exception.filename:
        place = describe_place(exception.filename, exception.lineno)
        return f"{place}: {type(exception).__name__}: {exception.msg}"

    summary = f"{type(exception).__name__}: {exception}"
    if shown:
        lines = traceback.StackSummary.extract(iter(shown)).format()
        print("Traceback (most recent call last):\n", *lines, summary, sep="", file=sys.stderr)
    if isinstance(exception, NameError) and exception.name and blamed:
        summary += advise_on_name(exception.name, list(blamed[-1][0].f_globals))
    return place + summary
