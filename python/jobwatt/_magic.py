"""The cell magic of IPython and Jupyter. It works with the shell's object, and imports neither."""

from __future__ import annotations

import ast
import inspect
import shlex
import sys
from types import CodeType
from typing import Any


def _usage_error(message: str) -> Exception:
    """IPython shows it without a traceback."""
    error: Exception = sys.modules["IPython.core.error"].UsageError(f"%%jobwatt: {message}")
    return error


def _parse(line: str) -> tuple[str | None, dict[str, Any]]:
    """``m --tag a=1 --no-estimate`` gives the variable and the keywords of `measure`."""
    try:
        words = shlex.split(line, comments=False)
    except ValueError as error:
        raise _usage_error(f"cannot read its flags: {str(error).lower()}") from None
    variable = words.pop(0) if words and words[0].isidentifier() else None
    settings: dict[str, Any] = {}
    while words:
        flag, has_value, value = words.pop(0).partition("=")
        if not flag.startswith("--"):
            raise _usage_error(f'"{flag}" is no flag; write it as in: %%jobwatt m --name train')
        if not has_value and words and not words[0].startswith("--"):
            has_value, value = "=", words.pop(0)
        if flag == "--tag":
            settings.setdefault("tags", []).append(value)
        else:
            settings[flag[2:]] = value if has_value else True
    return variable, settings


def _compile(shell: Any, cell: str) -> list[CodeType]:
    """The cell's statements, and then its last expression, whose value a notebook shows."""
    source = shell.transform_cell(cell)
    name = shell.compile.cache(source)  # so that a traceback shows the lines
    tree = shell.transform_ast(shell.compile.ast_parse(source, filename=name))
    has_value = (
        tree.body and isinstance(tree.body[-1], ast.Expr) and not cell.rstrip().endswith(";")
    )
    last = [(ast.Expression(tree.body.pop().value), "eval")] if has_value else []
    with shell.compile.extra_flags(ast.PyCF_ALLOW_TOP_LEVEL_AWAIT):
        parts = [shell.compile(part, name, mode) for part, mode in [(tree, "exec"), *last]]
    if any(part.co_flags & inspect.CO_COROUTINE for part in parts):
        raise _usage_error('a magic cannot await; use "with jobwatt.measure() as m:" in this cell')
    return parts


def register(shell: Any) -> None:
    def jobwatt(line: str, cell: str) -> object:
        """Measure a cell, and show what it cost.

            %%jobwatt [VARIABLE] [--FLAG VALUE]...

        VARIABLE gets the measurement. The common flags are:

            --name NAME       what to call the run
            --tag NAME=VALUE  a label for "jobwatt list"; {lr} stands for the variable lr
            --country CODE    whose electricity gives the CO2e, such as FR
            --out DIR         the folder of runs
            --period TIME     the time between readings, such as 20ms
            --profile         also find which functions use the energy

        The other keywords of jobwatt.measure() are flags too, with hyphens.
        """
        from jobwatt import Error, measure

        if line.strip() in ("-h", "--help"):
            print(inspect.getdoc(jobwatt))
            return None
        variable, settings = _parse(line)
        parts = _compile(shell, cell)
        measurement = None
        try:
            with measure(**{"name": "cell", **settings}) as measurement:
                if variable:
                    shell.user_ns[variable] = measurement
                return [eval(part, shell.user_global_ns, shell.user_ns) for part in parts][-1]
        except Error as error:
            if measurement is None:
                raise _usage_error(str(error)) from None
            raise
        finally:
            if measurement is not None:
                sys.modules["IPython.display"].display(measurement)

    shell.register_magic_function(jobwatt, "cell")
