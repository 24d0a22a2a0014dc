"""A target's driver, alive under one engine, forking a run for each input.

harness/driver.c is the other end.
"""

import os
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from isotrace.engines.channel import MAX_OUTPUT_BYTES, Channel, IllegalInstruction, Launch, Run
from isotrace.engines.layout import Command
from isotrace.host import process
from isotrace.host.errors import Inconclusive, UsageError
from isotrace.model.secrets import MAX_SECRET_SIZE
from isotrace.sites.layout import Detail


class RunFailed(Inconclusive):
    """One run did not return. The session can go on."""


class Input(NamedTuple):
    secret: bytes
    secret_bits: bytes  # a set bit marks that bit of `secret` as secret
    public: bytes


class Interface(NamedTuple):
    """What the target declares."""

    secret_size: int
    public_size: int
    public_bits: bytes


class Session:
    def __init__(self, launch: Launch, folder: Path) -> None:
        folder.mkdir(exist_ok=True)
        self.folder, self._output = folder, folder / "output"
        self.metadata: dict[str, str] = {}
        self._interface: Interface | None = None
        self._launch, self._has_threads, self._has_ended = launch, False, False
        self._channel = Channel(launch, self._limit_output)

    @property
    def pid(self) -> int:
        return self._channel.pid

    def interface(self) -> Interface:
        """Waits until isotrace_setup has returned."""
        if self._interface is None:
            declared = None
            self._channel.begin("the constructors and isotrace_setup")
            while (words := self._channel.next_message())[0] != "ready":
                if words[0] == "inputs":
                    sizes = int(words[1], 16), int(words[2], 16)
                    declared = _checked(Interface(*sizes, _unhex(words[3])))
                elif words[0] == "describe":
                    key, value = (_unhex(word).decode(errors="replace") for word in words[1:])
                    self.metadata[key] = value
            self._has_threads = len(list(Path(f"/proc/{self.pid}/task").iterdir())) > 1
            if self._has_threads and self._launch.answers:
                self._channel.fail(
                    "a constructor or isotrace_setup leaves threads running, which only Valgrind "
                    "follows"
                )
            assert declared
            self._interface = declared
        return self._interface

    def make_ready(self) -> None:
        """For the next run. Threads that the kernel runs would not survive a fork, so with those
        each run has a process of its own."""
        if self._has_ended:
            self._channel.close()
            self._channel = Channel(self._launch, self._limit_output)
            self._interface, self._has_ended = None, False
        self.interface()

    def run(
        self,
        given: Input,
        detail: Detail = Detail.NONE,
        stream: Path | None = None,
        for_memcheck: bool = False,
    ) -> Run:
        """`stream` is overwritten, and may keep the tail of a longer one behind its end."""
        self.make_ready()
        self._output.unlink(missing_ok=True)
        paths = bytes(stream) if stream else b"", bytes(self._output)
        command = bytes(Command(detail, for_memcheck, self._has_threads, *paths))
        self._channel.begin("isotrace_run", command + b"".join(given))
        run, has_returned, self._has_ended = Run(), False, self._has_threads
        receive = self._channel.message_or_end if self._has_ended else self._channel.next_message
        while (words := receive()) and words[0] != "ended":
            has_returned |= words[0] == "returned"
            run.note(words)
        if words:
            run.pid, status = int(words[1], 16), os.waitstatus_to_exitcode(int(words[2], 16))
        else:
            run.pid, status = self.pid, self._channel.status()
        if status != 0 or not has_returned:
            failure = (
                IllegalInstruction if self._channel.met_illegal_instruction(status) else RunFailed
            )
            raise failure(
                f"the target {process.describe_status(status)} before isotrace_run returned, "
                f"for the secret {_shortened(given.secret)}{self._channel.last_words()}"
            )
        self._channel.forget_printed()
        self._limit_output()
        run.output = self._output.read_bytes()
        return run

    def limit_time(self, seconds: float) -> None:
        """From the next stage on."""
        self._channel.timeout = seconds

    def kill(self) -> None:
        """Safe from any thread: whoever waits on this session gets an error at once."""
        self._channel.kill()

    def close(self) -> None:
        self._channel.close()

    def _limit_output(self) -> None:
        with suppress(FileNotFoundError):
            if self._output.stat().st_size > MAX_OUTPUT_BYTES:
                self._channel.fail(
                    f"isotrace_output was given more than {MAX_OUTPUT_BYTES >> 20} MiB"
                )


def _checked(interface: Interface) -> Interface:
    if not 1 <= interface.secret_size <= MAX_SECRET_SIZE:
        raise UsageError(
            f"isotrace_secret_size is {interface.secret_size}; it must be 1 to {MAX_SECRET_SIZE}"
        )
    if interface.public_size > MAX_SECRET_SIZE:
        raise UsageError(
            f"isotrace_public_size is {interface.public_size}; the limit is {MAX_SECRET_SIZE}"
        )
    return interface


def _unhex(word: str) -> bytes:
    return bytes.fromhex(word.removeprefix("x"))


def _shortened(secret: bytes) -> str:
    return secret.hex() if len(secret) <= 32 else f"{secret[:32].hex()}…"
