"""Recording a target into trace files."""

from collections.abc import Callable, Sequence
from contextlib import closing
from pathlib import Path
from typing import TypeVar

from isotrace.build.cache import scratch_folder
from isotrace.build.program import build_program
from isotrace.build.target import Target
from isotrace.engines.choice import on_fitting_engine
from isotrace.engines.protocol import Engine
from isotrace.engines.recorder import Recorder
from isotrace.engines.session import Session
from isotrace.host.errors import UsageError
from isotrace.model.options import HOST_CPU, CheckOptions
from isotrace.tracefile.conformance import require_conforming
from isotrace.tracefile.recording import Recording

SUFFIX = ".trace"

Secrets = Callable[[int], Sequence[bytes]]
_Made = TypeVar("_Made")


def record_traces(
    target: Target, options: CheckOptions, secrets: Secrets, folder: Path
) -> list[Path]:
    """One file for each secret: 0.trace, 1.trace and so on. `secrets` is given their size.

    All runs fork from one process. So in these files equal sites have equal numbers, and each
    file's list of sites begins with that of the file before.
    """

    def save_each(recording: Recording, session: Session) -> list[Path]:
        paths = []
        for number, secret in enumerate(secrets(session.interface().secret_size)):
            paths.append(folder / f"{number}{SUFFIX}")
            recording.save(secret, paths[-1])
        return paths

    with scratch_folder() as scratch:
        return with_recording(target, options, scratch, save_each)


def with_recording(
    target: Target, options: CheckOptions, folder: Path, use: Callable[[Recording, Session], _Made]
) -> _Made:
    """`use` is called anew if another engine must take over. Its streams need `folder`."""
    if len(options.cpus) > 1:
        raise UsageError("a trace is recorded with one feature set: choose one with --cpu")
    feature_set = options.cpus[0] if options.cpus else target.cpu or HOST_CPU

    def record_under(engine: Engine) -> _Made:
        require_conforming(engine)
        recorder = Recorder(program, folder / engine.name, engine, feature_set, options)
        with closing(recorder.start()) as session:
            return use(Recording(recorder, session, options), session)

    with scratch_folder() as scratch:
        program = build_program(target, scratch, options.environment)
        return on_fitting_engine(program.path, options.tracer, feature_set, record_under)
