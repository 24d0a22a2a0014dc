"""isotrace matrix"""

import re
from pathlib import Path

import click

from isotrace.commands._options import checking_options
from isotrace.commands._output_options import output_options
from isotrace.commands._settings import settings_options
from isotrace.host.errors import ExitStatus
from isotrace.project.config import values
from isotrace.project.config.declared import SETTINGS
from isotrace.project.config.settings import CheckedSettings
from isotrace.render.outputs import Outputs

_LEVELS = re.compile(r"-O\w*(\s*,\s*-O\w*)+")  # any other comma belongs to its flag, as in -Wl,


def _compilers(_: click.Context, __: click.Parameter, given: tuple[str, ...]) -> list[str]:
    with values.inside("--cc"):
        names = [values.name(name).strip() for text in given for name in text.split(",")]
    # The jobs may run in another folder.
    return [str(Path(n).absolute()) if "/" in n and Path(n).is_file() else n for n in names]


def _flags(_: click.Context, __: click.Parameter, given: tuple[str, ...]) -> list[tuple[str, ...]]:
    sets = (text.split(",") if _LEVELS.fullmatch(text) else [text] for text in given)
    with values.inside("--flags"):
        return [values.flags(one) for several in sets for one in several]


def _shard(_: click.Context, __: click.Parameter, given: str) -> tuple[int, int]:
    match = re.fullmatch(r"\s*(\d{1,6})\s*/\s*(\d{1,6})\s*", given)
    if not match or not 1 <= int(match[1]) <= int(match[2]):
        raise click.BadParameter(f"'{given}' is not I/N with I from 1 to N, such as 2/4")
    return int(match[1]), int(match[2])


@click.command("matrix")
@click.argument("targets", nargs=-1, metavar="[TARGET]...")
@click.option(
    "--cc",
    "compilers",
    multiple=True,
    callback=_compilers,
    metavar="CC,...",
    help="The compilers.  [default: the target's own]",
)
@click.option(
    "--flags",
    multiple=True,
    callback=_flags,
    metavar="FLAGS",
    help="One set of flags, after --cflags. May repeat.  [default: -O0,-O1,-O2,-O3,-Os]",
)
@click.option(
    "--shard", default="1/1", callback=_shard, metavar="I/N", help="Only part I of N of the jobs."
)
@click.option("--no-cache", is_flag=True, help="Neither use nor keep cached results.")
@click.option(
    "--silent-kernels", is_flag=True, help="Check the built-in kernels that must be clean."
)
@settings_options(*(key for key in SETTINGS if key != "cc"))
@checking_options
@output_options
def command(
    targets: tuple[str, ...],
    compilers: list[str],
    flags: list[tuple[str, ...]],
    shard: tuple[int, int],
    at_once: int | None,
    no_cache: bool,
    silent_kernels: bool,
    config: Path | None,
    is_program: bool,
    settings: CheckedSettings,
    baseline: Path | None,
    all_findings: bool,
    outputs: Outputs,
) -> ExitStatus:
    """Check targets under several compilers, flags and CPU features.

    TARGET is as for `isotrace check`. --cc, --flags and --cpu each replace that list of
    isotrace.toml's [matrix]. A job in which nothing has changed comes from the cache.
    """
    from isotrace.commands._project import anchored, judging
    from isotrace.model.documents import Shard
    from isotrace.model.job_state import matrix_status
    from isotrace.project.config.selection import Selection, select
    from isotrace.project.gate import silent_requests
    from isotrace.project.matrix.jobs import plan_jobs
    from isotrace.project.matrix.plan import files_read, plan_digest
    from isotrace.project.matrix.run import run_jobs
    from isotrace.render.matrix import job_counter, matrix_lines
    from isotrace.render.terminal import console

    if not silent_kernels:
        selection = select(targets, settings, config, is_program)
    elif targets or config or is_program:
        raise click.UsageError("--silent-kernels takes no TARGET, --config or --program")
    else:
        selection = Selection(tuple(r.overridden(settings) for r in silent_requests()))
    if is_program and (compilers or flags):
        raise click.UsageError("a program is already built, so --cc and --flags cannot apply to it")
    if (compilers or flags) and all(request.is_package for request in selection.requests):
        raise click.UsageError(
            "a package is built with its release profile, so --cc and --flags cannot apply to it"
        )
    axes = {"compilers": compilers, "flags": flags, "cpus": settings.get("cpu")}
    outputs = anchored(outputs, selection)
    with judging(selection, baseline) as judge:
        every_job = plan_jobs(selection.requests, {k: given for k, given in axes.items() if given})
        files = files_read(every_job) if shard[1] > 1 else {}
        part = Shard(*shard, len(every_job), plan_digest(every_job, judge.baseline), files)
        jobs = part.share_of(every_job)
        results = run_jobs(jobs, judge, at_once, not no_cache, job_counter(len(jobs)))
        scope = f" in shard {part}, of {part.jobs} in all" if part.count > 1 else ""
        console().print(*matrix_lines(results, all_findings, scope), sep="\n")
        outputs.write(results, part)
    return matrix_status(results) if jobs else ExitStatus.CLEAN
