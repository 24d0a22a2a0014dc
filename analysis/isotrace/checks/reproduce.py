"""The command that runs a witness again. It spells everything out; the judge shortens it."""

import shlex

from isotrace.build.cargo.package import cargo_flags
from isotrace.build.target import BuildOptions, Target
from isotrace.checks.evidence import SpotEvidence, Witness
from isotrace.model.options import HOST_CPU, CheckOptions


def reproduce_command(
    target: Target, cpu: str, evidence: SpotEvidence, witness: Witness, options: CheckOptions
) -> str:
    build, defaults = target.options, CheckOptions()
    name = f"./{target.name}" if target.name.startswith("-") else target.name
    words, program = ["isotrace", "trace", "diff"], []
    if target.arguments is not None:
        words += ["--program", "--change", witness.change.hex()]
        program = ["--", *shlex.split(target.name)]
    elif witness.change:
        words += [name, "--secret", witness.secret.hex(), "--change", witness.change.hex()]
    else:
        words += [name, "--secret", witness.reference.hex(), "--secret", witness.other.hex()]
    words += [f"--source={source}" for source in build.sources]
    words += cargo_flags(build)
    environment = dict(options.environment + evidence.environment)
    words += [f"--env={variable}={value}" for variable, value in environment.items()]
    settings = {
        "public": evidence.public.hex(),
        "cc": build.cc != BuildOptions().cc and build.cc,
        "cflags": shlex.join(build.cflags),
        "libs": shlex.join(build.libs),
        "sysroot": build.sysroot,
        "cpu": cpu != (target.cpu or HOST_CPU) and cpu,
        "tracer": options.tracer != defaults.tracer and options.tracer,
        "random": options.randomness_is_secret and "secret",
        "seed": options.seed,
        "timeout": options.timeout != defaults.timeout and options.timeout,
    }
    words += (f"--{key}={value}" for key, value in settings.items() if value)
    return shlex.join([*words, *program])
