"""isotrace timing"""

from functools import partial
from pathlib import Path

import click
from click.core import ParameterSource

from isotrace.commands._options import INPUT_FILE, OUTPUT_FILE, config_option, refuse_overwriting
from isotrace.commands._output_options import output_options
from isotrace.commands._settings import settings_options
from isotrace.host.errors import ExitStatus
from isotrace.model.secrets import user_values
from isotrace.project.config.declared import BUILD_KEYS, CARGO_KEYS
from isotrace.project.config.settings import CheckedSettings, check_options_of
from isotrace.render.outputs import Outputs
from isotrace.render.streams import echo

_LONGEST_SECONDS = 7 * 24 * 3600
_SAMPLE_SUFFIXES = frozenset({".csv", ".tsv", ".txt", ".dat"})

_FILE_OPTIONS = ("class_column", "time_columns", "decimal")
_INPUT_KEYS = ("secret", "public", "public_bits")
_KEYS = (*BUILD_KEYS, *CARGO_KEYS, *_INPUT_KEYS, "environment", "seed")
_SECRET_OPTIONS = (*_INPUT_KEYS, "witnesses_path", "only_given", "repeats")
_RUN_OPTIONS = ("csv_path", "environment", "config", *BUILD_KEYS, *CARGO_KEYS)


@click.command("timing")
@click.argument("target_name", metavar="TARGET")
@click.option("--seconds", type=float, metavar="N", help="Longest time to measure.  [default: 10]")
@click.option(
    "--witnesses",
    "witnesses_path",
    type=INPUT_FILE,
    metavar="FILE",
    help="Also time the witnesses in this result of `isotrace check --json`.",
)
@click.option("--only-given", is_flag=True, help="Leave out the built-in fixed secrets.")
@click.option(
    "--repeats",
    type=click.IntRange(1, 1_000_000),
    metavar="N",
    help="Calls in one sample. Default: as few as the timer allows.",
)
@click.option("--csv", "csv_path", type=OUTPUT_FILE, metavar="FILE", help="Save the raw samples.")
@click.option("--class-column", metavar="NAME", help="In a CSV: the classes, by name or number.")
@click.option(
    "--time-column",
    "time_columns",
    multiple=True,
    metavar="NAME",
    help="In a CSV: the times. Give it twice if each class has a column.",
)
@click.option(
    "--decimal", type=click.Choice(["point", "comma"]), help="In a CSV: the decimal mark."
)
@settings_options(*_KEYS)
@config_option
@output_options
def command(
    target_name: str,
    seconds: float | None,
    witnesses_path: Path | None,
    only_given: bool,
    repeats: int | None,
    csv_path: Path | None,
    class_column: str | None,
    time_columns: tuple[str, ...],
    decimal: str | None,
    settings: CheckedSettings,
    config: Path | None,
    outputs: Outputs,
) -> ExitStatus:
    """Measure whether this CPU takes longer for some secrets.

    TARGET is a C or C++ file, a Cargo.toml, a name from isotrace.toml, a kernel, a dudect
    harness, or a CSV file of samples.
    """
    from isotrace import timing
    from isotrace.commands._project import working_on
    from isotrace.model.result import exit_status
    from isotrace.project.config.selection import ignored_keys_note, select_harnesses
    from isotrace.render.terminal import tell

    if seconds is not None and not 0 < seconds <= _LONGEST_SECONDS:
        raise click.BadParameter("it must be above 0, and a week at most", param_hint="--seconds")
    refuse_overwriting([csv_path, *outputs.files], [Path(target_name)])
    if Path(target_name).suffix.lower() in _SAMPLE_SUFFIXES:
        _refuse_options(_SECRET_OPTIONS + _RUN_OPTIONS, "a file of samples")
        mark = {"point": ".", "comma": ",", None: None}[decimal]
        columns = timing.CsvOptions(class_column, time_columns, mark)
        seed = check_options_of(settings).seed
        result = timing.analyse_csv(Path(target_name), seed=seed, options=columns)
    else:
        _refuse_options(_FILE_OPTIONS, "code that is timed here")
        selection = select_harnesses([target_name], settings, config, (*_KEYS, "seconds"))
        (request,) = selection.requests
        options, samples_path = request.options, csv_path and csv_path.absolute()
        seconds = seconds or options.timing_seconds
        saved = timing.load_witnesses(witnesses_path, target_name) if witnesses_path else []
        with working_on(selection), timing.live_progress(seconds) as show:
            target = request.named_target()
            if timing.is_dudect_harness(target):
                _refuse_options(_SECRET_OPTIONS, "a dudect harness, which makes its own inputs")
                if ignored := [key for key in _INPUT_KEYS if key in request.settings]:
                    tell(f"isotrace: {ignored_keys_note(request, ignored)}")
                measure = partial(timing.time_harness)
            else:
                measure = partial(
                    timing.time_target,
                    secrets=partial(user_values, options.secrets),
                    witnesses=[witness.secrets for witness in saved],
                    witness_publics=[witness.public for witness in saved],
                    built_in_secrets=not only_given,
                    repeats=repeats,
                    publics=options.publics,
                    public_bits=options.public_bits,
                )
            result = measure(
                target,
                seconds=seconds,
                seed=options.seed,
                environment=dict(options.environment),
                samples_path=samples_path,
                progress=show,
            )
        timing.name_findings(result, saved)

    echo("\n".join(timing.describe_timing(result)))
    outputs.write([result])
    return exit_status([result])


def _refuse_options(names: tuple[str, ...], subject: str) -> None:
    context = click.get_current_context()
    for option in context.command.params:
        source = context.get_parameter_source(option.name or "")
        if option.name in names and source is ParameterSource.COMMANDLINE:
            raise click.UsageError(f"{option.opts[0]} does not apply to {subject}")
