"""The cells of the matrix."""

import shlex
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from itertools import product

from isotrace.build.target import BuildOptions
from isotrace.kernels import is_kernel, parse_kernel
from isotrace.model.options import HOST_CPU
from isotrace.project.config.declared import CPUS
from isotrace.project.config.request import Request
from isotrace.project.config.settings import CheckedSettings

DEFAULT_FLAGS = (("-O0",), ("-O1",), ("-O2",), ("-O3",), ("-Os",))


@dataclass(frozen=True)
class Job:
    request: Request  # with this cell's settings
    compiler: str  # this and `flags` are empty for a built program or a package
    flags: str
    cpu: str

    @property
    def cell(self) -> dict[str, str]:
        return {"compiler": self.compiler, "flags": self.flags, "cpu": self.cpu}


def plan_jobs(requests: Iterable[Request], axes: CheckedSettings) -> list[Job]:
    """`axes` replace those of the requests. Jobs that cost alike stand together."""
    return [job for request in requests for job in _jobs(request, {**request.axes, **axes})]


def _jobs(request: Request, axes: CheckedSettings) -> Iterator[Job]:
    settings = request.settings
    compilers = axes.get("compilers") or [settings.get("cc", BuildOptions.cc)]
    builds = list(dict.fromkeys(product(compilers, axes.get("flags") or DEFAULT_FLAGS)))
    for cpu in _needed_cpu(request) or axes.get("cpus") or settings.get("cpu") or [HOST_CPU]:
        on_cpu = replace(request.overridden({"cpu": (cpu,)}), axes={})
        if request.is_program or request.is_package:
            yield Job(on_cpu, "", "", cpu)
            continue
        for compiler, flags in builds:
            built = on_cpu.overridden({"cc": compiler, "cflags": flags})
            yield Job(built, compiler, shlex.join(flags), cpu)


def _needed_cpu(request: Request) -> list[str]:
    """A kernel that is written for one feature set refuses to run without it."""
    if not (isinstance(request.subject, str) and is_kernel(request.subject)):
        return []
    needed = parse_kernel(request.subject).cpus
    return [cpu for cpu in CPUS if cpu in needed][-1:]
