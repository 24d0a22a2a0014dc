"""A program of ordinary tests, some of which may mark secrets."""

import os
import sys
from concurrent.futures import ThreadPoolExecutor
from typing import IO, TextIO

from isotrace.binary.modules import elf_file
from isotrace.build.platforms import HOST
from isotrace.checks.program_check import NEVER_MARKS
from isotrace.host import process
from isotrace.model.result import Result
from isotrace.project.config.request import Request
from isotrace.project.judge import Judge, unfinished
from isotrace.project.runner import Task

_CHUNK = 1 << 16


def run_natively(request: Request) -> int:
    """Shows what the program prints, as it comes, and returns its status."""
    target, environment = request.target(), dict(request.options.environment)
    command: process.Command = [target.source, *(target.arguments or ())]
    with ThreadPoolExecutor(2) as pool, process.Child(command, environment=environment) as child:
        assert child.stdout and child.stderr
        pairs = ((child.stdout, sys.stdout), (child.stderr, sys.stderr))
        copies = [pool.submit(_copy, *pair) for pair in pairs]
        status = child.wait()
        child.kill()  # whatever it has left running would hold the pipes open
        for copy in copies:
            copy.result()
    return status


def check_tests(task: Task, judge: Judge) -> Result | None:
    """None if the tests pass without marking a secret, and the request allows that."""
    request = task.request
    if is_native(request) and (status := run_natively(request)):
        ending = process.describe_status(status)
        return unfinished(request, f"a test failed, so nothing was checked: the program {ending}")
    measured = task.measure()
    never_marks = bool(measured.problems) and all(NEVER_MARKS in p for p in measured.problems)
    needs_secrets = request.options.require_complete or request.settings.get("expect") == "leak"
    if never_marks and not needs_secrets:
        return None
    if measured.verdict == "clean":
        measured.hints.append("this says nothing of tests that mark no secret")
    return judge.judged(request, measured)


def is_native(request: Request) -> bool:
    return elf_file(request.target().source).architecture == HOST.family


def _copy(source: IO[bytes], destination: TextIO) -> None:
    with source:  # if our own output is closed, so is the program's
        while chunk := os.read(source.fileno(), _CHUNK):
            destination.buffer.write(chunk)
            destination.buffer.flush()
