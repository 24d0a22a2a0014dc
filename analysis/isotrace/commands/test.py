"""isotrace test"""

from dataclasses import replace
from pathlib import Path

import click

from isotrace.commands._options import baseline_options
from isotrace.commands._output_options import output_options
from isotrace.commands._settings import settings_options
from isotrace.host.errors import ExitStatus, IsotraceError
from isotrace.project.config.declared import LIMIT_KEYS
from isotrace.project.config.settings import CheckedSettings
from isotrace.render.outputs import Outputs

_VERDICT_KEYS = ("observer", "checks", "strict", "expect")
_RUN_KEYS = ("environment", "cpu", "tracer", "timeout", "seed", "sysroot")


# Whatever follows the program is the program's.
@click.command("test", context_settings={"allow_interspersed_args": False})
@click.argument("words", nargs=-1, required=True, metavar="PROGRAM [ARGS]...")
@settings_options(*_VERDICT_KEYS, *LIMIT_KEYS, *_RUN_KEYS)
@baseline_options
@output_options
def command(
    words: tuple[str, ...],
    settings: CheckedSettings,
    baseline: Path | None,
    all_findings: bool,
    outputs: Outputs,
) -> ExitStatus:
    """Run a test program, then check the secrets that its tests mark.

    This is the runner to give cargo and `go test -exec`. A failing test makes the result
    inconclusive. A program that marks no secret passes unchecked, unless --require-complete or
    --expect leak is given.
    """
    from isotrace import languages
    from isotrace.commands._project import judging
    from isotrace.project.config.selection import select
    from isotrace.project.judge import unfinished
    from isotrace.project.runner import Task
    from isotrace.project.test_programs import check_tests, is_native, run_natively
    from isotrace.render.check import result_lines
    from isotrace.render.terminal import console, print_lines, tell

    selection = select(words, settings, None, is_program=True)
    request = replace(selection.requests[0], name=languages.lasting_name(Path(words[0])))
    if languages.only_lists(words[1:]):
        return ExitStatus.INCONCLUSIVE if run_natively(request) else ExitStatus.CLEAN
    try:
        with judging(replace(selection, requests=(request,)), baseline) as judge:
            if not is_native(request):
                tell(f"isotrace: {request.name} is only emulated, so its output is not shown")
            result = check_tests(Task(request), judge)
    except IsotraceError as error:
        outputs.write_failure([unfinished(request, str(error))])
        raise
    if result is None:
        print_lines([f"NOT CHECKED  {request.name}: none of the tests that ran marks a secret"])
        return ExitStatus.CLEAN
    console().print(*result_lines(result, all_findings), sep="\n")
    outputs.write([result])
    return result.status
