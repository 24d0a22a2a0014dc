"""Making trace files from the runs of one session."""

import shlex
from contextlib import closing
from pathlib import Path

import numpy as np

from isotrace.build import toolchain
from isotrace.engines.recorder import Recorder
from isotrace.engines.scenarios import public_inputs
from isotrace.engines.session import Input, Session
from isotrace.host import process
from isotrace.host.errors import UsageError
from isotrace.model.options import CheckOptions
from isotrace.sites.layout import Detail
from isotrace.tracefile.catalogue import Catalogue
from isotrace.tracefile.description import STACK, Header, Module
from isotrace.tracefile.events import Kind
from isotrace.tracefile.writer import TraceWriter, converter, take_events


class Recording:
    def __init__(self, recorder: Recorder, session: Session, options: CheckOptions) -> None:
        self._recorder, self._session = recorder, session
        self._public, *others = public_inputs(session.interface().public_size, options)
        if others and options.publics:
            raise UsageError("a trace is recorded with one public input: choose one with --public")
        self._catalogue = Catalogue(recorder.sites, session.pid, recorder.program.path)
        target = recorder.program.target
        compiler, flags = toolchain.built_with(target)
        self._conditions = {
            "compiler": compiler,
            "flags": shlex.join([*flags, *target.options.libs]),
            "cpu": recorder.feature_set,
            "features": str(recorder.cpu),
            "seed": str(options.seed),
            "random": "secret" if options.randomness_is_secret else "public",
            "public": self._public.hex(),
        }

    def save(self, secret: bytes, path: Path) -> None:
        session, catalogue = self._session, self._catalogue
        if len(secret) != (size := session.interface().secret_size):
            raise UsageError(f"a secret has {len(secret)} bytes, but the target takes {size}")
        stream, numbers, summary = (session.folder / n for n in ("stream", "numbers", "summary"))
        run = session.run(Input(secret, b"\xff" * size, self._public), Detail.EVENTS, stream)
        catalogue.update()
        np.array(catalogue.numbers, "<u4").tofile(numbers)
        extents = [str(n) for m in catalogue.modules for n in (m.base, m.start, m.end)]
        files = (summary, self._recorder.sites.sites_path, stream, numbers)
        with closing(TraceWriter(session.folder)) as writer:
            with process.Child(
                [converter("expand"), *files, *extents], title="the trace writer"
            ) as child:
                child.limit_time(self._recorder.timeout)
                facts = take_events(child, writer, summary)
            stream.unlink()
            header = Header(
                architecture=self._recorder.architecture.name,
                target=self._recorder.program.target.name,
                tracer=self._recorder.engine.name,
                kinds=[kind.name.lower() for kind in Kind],
                instructions=facts["instructions"],
                secret=secret.hex(),
                conditions=self._conditions,
                declassified=run.declassified,
                metadata=session.metadata,
                modules=[Module(STACK, *facts["stack"]), *catalogue.modules],
            )
            writer.save(path, header, catalogue.sites)
