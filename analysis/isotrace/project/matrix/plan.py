"""What the shards of one matrix have in common, on whichever machine they run."""

import hashlib
import os
import re
from collections.abc import Iterator, Sequence
from functools import cache
from pathlib import Path

from isotrace.build import toolchain
from isotrace.build.cache import scratch_folder
from isotrace.build.target import is_file_name
from isotrace.host import process
from isotrace.host.errors import BuildError, Inconclusive, UsageError
from isotrace.host.files import file_digest
from isotrace.host.paths import native_root
from isotrace.host.repository import repository_root
from isotrace.model.documents import Files
from isotrace.project.baseline import Baseline
from isotrace.project.config.request import Request
from isotrace.project.matrix.jobs import Job
from isotrace.project.matrix.key import own_source_digest

_COMMIT_VARIABLES = ("GITHUB_SHA", "CI_COMMIT_SHA")
_HEADER_SUFFIXES = frozenset({".h", ".hh", ".hpp", ".hxx", ".inc", ".inl"})
_OF_THE_MACHINE = re.compile(
    r"/usr/(\w+-linux-\w+/)?(include|lib(32|64)?)/|/lib(32|64)?/|/.*/lib(64)?/(gcc|clang)/"
)


def plan_digest(jobs: Sequence[Job], baseline: Baseline | None) -> str:
    """Of what is known without a compiler; `files_read` has the rest."""
    requests = {job.request.name: job.request for job in jobs}.values()
    files = sorted({file for request in requests for file in _own_files(request)})
    parts = [
        [(j.request.name, j.request.subject, sorted(j.request.settings.items())) for j in jobs],
        baseline,
        [(str(file), file_digest(file)) for file in files if file.is_file()],
        [os.environ.get(name) for name in _COMMIT_VARIABLES],
        own_source_digest(),
    ]
    return hashlib.sha256(ascii(parts).encode()).hexdigest()[:32]


def files_read(jobs: Sequence[Job]) -> Files:
    """For the jobs of every shard, so that shards with different targets can be compared too.

    Left out are the compilers that this machine lacks, and the system's headers and libraries.
    """
    builds = {(job.request.name, job.compiler, job.flags): job for job in jobs}.values()
    root, ours, digest = repository_root(), native_root().resolve() / "harness", cache(file_digest)
    files: Files = {}
    for job, read in zip(builds, process.on_all_cores(_read_by, builds), strict=True):
        for file in read:
            real, path = file.resolve(), Path(os.path.normpath(file.absolute()))
            is_inside = path.is_relative_to(root) and root != root.parent
            if not real.is_relative_to(ours) and (
                is_inside or not _OF_THE_MACHINE.match(str(real))
            ):
                name = os.path.relpath(path, root) if is_inside else str(path)
                files.setdefault(job.compiler, {})[name] = digest(real)
    return files


def _read_by(job: Job) -> set[Path]:
    """Nothing for a job that cannot be built, which fails in its own shard."""
    request, options = job.request, job.request.options
    if isinstance(request.subject, str) and not is_file_name(request.subject):
        return set()
    values = (*options.secrets, *options.publics, options.public_bits or "")
    given = {Path(value) for value in values if os.path.isfile(value)}  # noqa: PTH113 (long hex)
    try:
        target = request.target()
        if request.is_program:
            return given | {target.source}
        if request.is_package:
            return given | toolchain.build_inputs(target, Path())
        toolchain.compiler_version(job.compiler)
    except UsageError:
        return set()
    with scratch_folder() as folder:
        try:
            return given | toolchain.build_inputs(target, folder)
        except Inconclusive as error:
            try:
                toolchain.compile_target(target, folder)
            except BuildError:
                return set()
            raise UsageError(
                f"{error}, so shards cannot be compared; take -MD and its like out of the flags"
            ) from error


def _own_files(request: Request) -> Iterator[Path]:
    """Its baseline, its sources, and the headers beside them and in its include folders."""
    settings = request.settings
    if "baseline" in settings:
        yield Path(settings["baseline"])
    if not (isinstance(request.subject, str) and is_file_name(request.subject)):
        return
    sources = [Path(name) for name in (request.subject, *settings.get("sources", ()))]
    yield from sources
    near = [file for folder in {source.parent for source in sources} for file in folder.glob("*")]
    included = [file for folder in settings.get("include", ()) for file in Path(folder).rglob("*")]
    yield from (file for file in near + included if file.suffix in _HEADER_SUFFIXES)
