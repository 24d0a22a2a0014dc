"""The `environment` of a result: what is needed to repeat it."""

import os
import shlex
from collections.abc import Container

from isotrace import __version__
from isotrace.binary.elf import ElfFile
from isotrace.build import toolchain
from isotrace.build.target import Target
from isotrace.engines import valgrind
from isotrace.host.cpu_name import host_name
from isotrace.model.environment import Environment
from isotrace.model.options import CheckOptions


def _build_facts(target: Target, seed: int) -> Environment:
    if target.arguments is None:
        compiler, words = toolchain.built_with(target)
        flags = shlex.join(words)
    else:
        compiler = "; ".join(ElfFile(target.source).compilers) or "an unknown compiler"
        flags = "unknown flags"
    return {
        "isotrace": __version__,
        "cpu": host_name(),
        "compiler": compiler,
        "flags": flags,
        "libs": shlex.join(target.options.libs),
        "seed": seed,
    }


def recording_facts(target: Target, options: CheckOptions, engines: Container[str]) -> Environment:
    return _build_facts(target, options.seed) | {
        "valgrind": valgrind.version() if valgrind.Valgrind.name in engines else None,
        "random": "secret" if options.randomness_is_secret else "public",
    }


def timing_facts(target: Target, seed: int) -> Environment:
    return _build_facts(target, seed) | {
        "flags": toolchain.built_with(target)[1],  # a list in format 1 of timing
        "load": round(os.getloadavg()[0], 2),
    }
