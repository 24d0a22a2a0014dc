"""The C compiler that builds the driver for one of Rust's targets, and links it."""

import re

from isotrace.build.cross import LINUX_COMPILERS, BareClang, CrossCompiler, CrossGcc
from isotrace.build.platforms import CHECKABLE
from isotrace.build.target import BuildOptions
from isotrace.host.errors import BuildError

_HOST = "x86_64-unknown-linux-gnu"
_LINUX = {
    r"aarch64-unknown-linux-gnu": "aarch64",
    r"(arm|thumb)\w*-unknown-linux-gnueabihf": "armhf",
    r"riscv64gc-unknown-linux-gnu": "riscv64",
    r"i[56]86-unknown-linux-gnu": "i686",
}


def linker_for(triple: str | None, chosen: str) -> str:
    """`chosen` is --cc."""
    if chosen != BuildOptions.cc or triple in (None, _HOST):
        return chosen
    compiler = _usual_compiler(triple)
    if compiler is None:
        raise BuildError(
            f"isotrace knows no C compiler for the target {triple}: name one with --cc. It runs "
            f"code for {CHECKABLE}, on Linux or bare metal"
        )
    if obstacle := compiler.obstacle():
        packages = compiler.packages if isinstance(compiler, CrossGcc) else "clang-19 lld-19"
        raise BuildError(
            f"the target {triple} is linked by a C compiler, but {obstacle} (Debian: apt-get "
            f"install {packages}); --cc names another"
        )
    return compiler.command()


def _usual_compiler(triple: str) -> CrossCompiler | None:
    if re.fullmatch(r"thumbv\de?m(\.\w+)?-none-eabi(hf)?", triple):
        return BareClang(f"--target={triple}")
    if riscv := re.fullmatch(r"riscv32(i[mac]*)-unknown-none-elf", triple):
        return BareClang(f"--target=riscv32-unknown-elf -march=rv32{riscv[1]}")
    names = (name for pattern, name in _LINUX.items() if re.fullmatch(pattern, triple))
    return next((LINUX_COMPILERS[name] for name in names), None)
