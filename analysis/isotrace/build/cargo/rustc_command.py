"""The command by which cargo compiled the checked package."""

import os
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Self

_CODE_OPTIONS = ("-C", "-Z", "--target", "--sysroot")
_BOOKKEEPING = ("metadata=", "extra-filename=", "incremental=", "embed-bitcode=", "strip=")


@dataclass(frozen=True)
class RustcCommand:
    words: tuple[str, ...]

    @classmethod
    def read(cls, file: Path) -> Self:
        """As rustc_wrapper.sh wrote it."""
        return cls(tuple(os.fsdecode(file.read_bytes()).split("\0")[:-1]))

    @property
    def compiler(self) -> tuple[str, ...]:
        return self.words[: self.words.index("--crate-name")]

    @property
    def crate(self) -> str:
        return next(self._values("--crate-name"))

    @property
    def triple(self) -> str | None:
        """Also if it is cargo's configuration that names it."""
        return next(self._values("--target"), None)

    @property
    def code_flags(self) -> list[str]:
        """Those that the profile and RUSTFLAGS amount to."""
        return [
            f"{option}{'=' * option.startswith('--')}{value}"
            for option in _CODE_OPTIONS
            for value in self._values(option)
            if not value.startswith(_BOOKKEEPING)
        ]

    @property
    def search_paths(self) -> list[str]:
        """Each as KIND=FOLDER or FOLDER."""
        return list(self._values("-L"))

    @property
    def shown_flags(self) -> list[str]:
        features = (value for value in self._values("--cfg") if value.startswith("feature="))
        names = ",".join(feature.split('"')[1] for feature in features)
        return [*self.code_flags, *[f"--features={names}"] * bool(names)]

    def _values(self, option: str) -> Iterator[str]:
        joined = f"{option}=" if option.startswith("--") else option
        for before, word in zip(("", *self.words), self.words, strict=False):
            if before == option:
                yield word
            elif word.startswith(joined) and word != option:
                yield word.removeprefix(joined)
