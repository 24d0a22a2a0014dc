"""Recording the runs of one session, as streams or as trace files."""

import shlex
from contextlib import closing
from pathlib import Path

from isotrace.build import toolchain
from isotrace.engines.channel import Run
from isotrace.engines.recorder import Recorder
from isotrace.engines.scenarios import public_inputs
from isotrace.engines.session import Input, Session
from isotrace.host.errors import UsageError
from isotrace.model.options import CheckOptions
from isotrace.sites.layout import Detail
from isotrace.tracefile.catalogue import Catalogue
from isotrace.tracefile.description import STACK, Header, Module
from isotrace.tracefile.events import Kind
from isotrace.tracefile.stream import Stream
from isotrace.tracefile.writer import TraceWriter


class Recording:
    def __init__(
        self, recorder: Recorder, session: Session, options: CheckOptions, with_text: bool = True
    ) -> None:
        """See Catalogue for `with_text`."""
        self._recorder, self._session = recorder, session
        self._public, *others = public_inputs(session.interface().public_size, options)
        if others and options.publics:
            raise UsageError("a trace is recorded with one public input: choose one with --public")
        self._catalogue = Catalogue(recorder.sites, session.pid, recorder.program.path, with_text)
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

    def record(self, secret: bytes, path: Path) -> tuple[Stream, Run]:
        session, catalogue = self._session, self._catalogue
        if len(secret) != (size := session.interface().secret_size):
            raise UsageError(f"a secret has {len(secret)} bytes, but the target takes {size}")
        run = session.run(Input(secret, b"\xff" * size, self._public), Detail.EVENTS, path)
        catalogue.update()
        table, timeout = self._recorder.sites, self._recorder.timeout
        numbers, sites = [*catalogue.numbers], [*catalogue.sites]
        return Stream(path, table, numbers, sites, catalogue.modules, timeout), run

    def header(self, secret: bytes, stream: Stream, run: Run) -> Header:
        """Of a stream that has been expanded. The count of events is left to the caller."""
        return Header(
            architecture=self._recorder.architecture.name,
            target=self._recorder.program.target.name,
            tracer=self._recorder.engine.name,
            kinds=[kind.name.lower() for kind in Kind],
            instructions=stream.summary["instructions"],
            secret=secret.hex(),
            conditions=self._conditions,
            declassified=run.declassified,
            metadata=self._session.metadata,
            modules=[Module(STACK, *stream.summary["stack"]), *stream.modules],
        )

    def save(self, secret: bytes, path: Path) -> None:
        stream, run = self.record(secret, self._session.folder / "stream")
        with closing(TraceWriter(self._session.folder)) as writer:
            with stream.expanding() as child:
                writer.add_output(child)
            stream.discard()
            writer.save(path, self.header(secret, stream, run), stream.sites)
