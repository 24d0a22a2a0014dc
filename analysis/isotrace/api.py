"""Checks from Python. They may run in any thread, set no signal handler and leave no child."""

import gc
import shlex
from collections.abc import Mapping
from typing import Unpack

from isotrace.binary import modules
from isotrace.build import toolchain
from isotrace.host.errors import Inconclusive, UsageError
from isotrace.model.result import Result
from isotrace.project.config import values
from isotrace.project.config.declared import File, Words
from isotrace.project.config.declared import Settings as Settings
from isotrace.project.config.request import Request, refuse_build_settings
from isotrace.project.config.settings import checked
from isotrace.project.judge import Judge, unfinished
from isotrace.project.runner import Task
from isotrace.render.check import result_lines
from isotrace.render.streams import WIDEST


def check(
    target: File | None = None, *, program: Words | None = None, **settings: Unpack[Settings]
) -> Result:
    """Checks a C or C++ file, a Cargo.toml, a kernel, or the command line of a built `program`.

    Raises UsageError for a wrong argument, and BuildError, which is one, for a failed build.
    Whatever else goes wrong makes the result inconclusive. Ask `result.passed`.
    """
    request = _request(target, program, settings)
    try:
        request.validate()
    except OSError as error:
        raise UsageError(f"{error.filename}: {error.strerror}") from error
    judge = Judge([request])
    # Since an earlier call, a library or a compiler may have been replaced under its name.
    modules.elf_file.cache_clear()
    toolchain.forget_compilers()
    try:
        return judge.judged(request, Task(request).measure())
    except Inconclusive as error:
        return unfinished(request, str(error))
    finally:
        gc.collect()  # the engines' mapped files stay open until their cycles are collected


def assert_constant_time(
    target: File | None = None, *, program: Words | None = None, **settings: Unpack[Settings]
) -> Result:
    """As `check`, but raises AssertionError unless the result passes. Inconclusive never does."""
    __tracebackhide__ = True  # pytest then points at the caller's line
    result = check(target, program=program, **settings)
    if not result.passed:
        raise AssertionError(f"{result.target}: {result.outcome}\n\n{describe(result)}")
    return result


def describe(result: Result) -> str:
    """The text that `isotrace check` prints."""
    return "\n".join(line.plain for line in result_lines(result, width=WIDEST))


def _request(target: File | None, program: Words | None, given: Mapping[str, object]) -> Request:
    if (target is None) == (program is None):
        raise UsageError("give either a target or program=[...]")
    settings = checked(given)
    if program is None:
        with values.inside("target"):
            subject = values.name(target)
        return Request(subject, subject, settings)
    with values.inside("program"):
        command = values.words(program)
    refuse_build_settings(settings)
    return Request(shlex.join(command), command, settings)
