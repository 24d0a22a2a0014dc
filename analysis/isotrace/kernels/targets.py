"""A kernel as a target for the checkers."""

from pathlib import Path

from isotrace.build.target import BuildOptions, Target, is_file_name, source_target
from isotrace.build.toolchain import platform
from isotrace.host.errors import UsageError
from isotrace.host.paths import native_root
from isotrace.kernels.catalogue import is_kernel
from isotrace.kernels.library import include_folder, library_archive
from isotrace.kernels.spec import KernelSpec, parse_kernel

_RSA_OPTIONS = {"sequential": "ISOTRACE_RSA_SEQUENTIAL", "verified": "ISOTRACE_RSA_VERIFY"}


def resolve_target(text: str, options: BuildOptions) -> Target:
    """A TARGET argument: a source file, or a kernel with optional parameters."""
    # A bare word that names no file is taken for a kernel, be it an unknown one.
    means_kernel = not is_file_name(text) and (is_kernel(text) or not Path(text).exists())
    return (kernel_target if means_kernel else source_target)(text, options)


def kernel_target(text: str, options: BuildOptions) -> Target:
    """The target for a text such as `dword-scatter:w=5`. Builds the library if it is not cached."""
    spec = parse_kernel(text)
    if spec.cpus and not (found := platform(options)).is_host:
        raise UsageError(
            f"{text} is x86-64 code ({', '.join(spec.cpus)}), but {options.cc} builds for "
            f"{found.family}; the kernels without vectors run there, without multiplier=adx"
        )
    source = "kernels/rsa_target.c" if spec.rsa else "kernel_target.c"
    return Target(
        name=text,
        kernel=text,
        source=native_root() / "harness" / source,
        options=options,
        defines=(
            ("KERNEL_NAME", f'"{spec.kernel.name}"'),
            ("KERNEL_PARTS", _parts_initialiser(spec)),
            ("MODULUS_BITS", str(spec.bits)),
            ("EXPONENT_BITS", str(spec.exponent_bits)),
            ("LANES", str(spec.kernel.lanes)),
            ("ALL_SECRET", str(int(spec.secret == "all"))),
            ("VECTOR_SETUP", str(int(spec.setup == "vector"))),
            ("RSA_OPTIONS", _RSA_OPTIONS.get(spec.rsa or "", "0")),
        ),
        include_folders=(include_folder(),),
        archives=(library_archive(options),),
        cpu="avx512" if spec.kernel.cpu == "avx512" else spec.missing_cpu,
    )


def _parts_initialiser(spec: KernelSpec) -> str:
    names = spec.parts | ({} if spec.form == "auto" else {"helper": spec.form})
    members = (f'.{part}="{name}"' for part, name in names.items())
    return ",".join([f".window_bits={spec.window}", *members])
