"""What plugins that were written for Cray's RUR import. See docs/reference/plugins.md.

Callers unpack the results by position, so their length and order never change.
"""

from __future__ import annotations

import builtins
import getopt
import os
from collections.abc import Sequence

from ._post_compute import PostCompute, rur_errorlog

__all__ = [
    "PostCompute",
    "get_plugin_name",
    "rur_args",
    "rur_errorlog",
    "rur_output_args",
    "rur_plugin_args",
]

_WITH_VALUE = (
    "apid",
    "arg",
    "cmdname",
    "inputfile",
    "inputfilelist",
    "jobid",
    "outputfile",
    "timeout",
    "uid",
)


class _Digits(str):
    """An id for plugins that take it for text, and for those that format it with "%d"."""

    def __index__(self) -> int:
        return int(str(self))


class _Options:
    def __init__(self, argv: Sequence[str]) -> None:
        names = ["pre", "post", *(f"{name}=" for name in _WITH_VALUE)]
        self.pairs, self.operands = getopt.gnu_getopt(list(argv), "", names)

    def all(self, name: str) -> list[str]:
        return [value for option, value in self.pairs if option == f"--{name}"]

    def text(self, name: str, otherwise: str = "") -> str:
        # Cray's samples test `outputfile is ""`, so what is missing must be that very object.
        return ["", *self.all(name)][-1] or otherwise

    def flag(self, name: str) -> int:
        return 1 if self.all(name) else 0

    @property
    def apid(self) -> str:
        return _Digits(self.text("apid", "0"))

    @property
    def timeout(self) -> int:
        return int(self.text("timeout", "0"))


def rur_plugin_args(argv: Sequence[str]) -> tuple[str, str, str, int, int, int, str]:
    """For staging: apid, inputfile, outputfile, timeout, pre, post, arg."""
    given = _Options(argv)
    return (*rur_args(argv), given.flag("pre"), given.flag("post"), given.text("arg"))


def rur_args(argv: Sequence[str]) -> tuple[str, str, str, int]:
    """For post-processing: apid, inputfile, outputfile, timeout."""
    given = _Options(argv)
    return given.apid, given.text("inputfile"), given.text("outputfile"), given.timeout


def rur_output_args(
    argv: Sequence[str], _unknown: bool = False
) -> tuple[str, str, str, str, list[str], int, str]:
    """For outputs: apid, jobid, uid, cmdname, inputfilelist, timeout, arg.

    OpenPBS passes a second argument, whose purpose is not published.
    """
    given = _Options(argv)
    listed = [path for text in given.all("inputfilelist") for path in text.split(",") if path]
    return (
        given.apid,
        given.text("jobid", "0"),
        _Digits(given.text("uid", str(os.getuid()))),
        given.text("cmdname"),
        [*given.all("inputfile"), *listed, *given.operands],
        given.timeout,
        given.text("arg"),
    )


def get_plugin_name(path: str) -> str:
    """For a summary file, the text "plugin: NAME"."""
    return "plugin: " + os.path.basename(path).partition(".")[0]


# The post-processing sample in Cray's guide uses it without importing it.
vars(builtins).setdefault("PostCompute", PostCompute)
