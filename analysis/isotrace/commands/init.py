"""isotrace init"""

import shlex
from pathlib import Path

import click

from isotrace.host.files import write_text


@click.command("init")
@click.argument("folder", default=".", type=click.Path(file_okay=False, path_type=Path))
@click.option(
    "--template",
    type=click.Choice(["example", "kem", "sign", "aead", "compare"]),
    default="example",
    show_default=True,
    help="The target to write: one that is complete, or one for a library with that interface.",
)
@click.option(
    "--ci",
    type=click.Choice(["github", "gitlab", "none"]),
    default="github",
    show_default=True,
    help="The system to write a workflow for.",
)
@click.option(
    "--install-from",
    metavar="URL",
    help="What the workflow gives pip to install isotrace.  [default: this copy's own URL]",
)
def command(folder: Path, template: str, ci: str, install_from: str | None) -> None:
    """Write a target, an isotrace.toml and a CI workflow.

    FOLDER defaults to the current one. A file that exists is never replaced. Beside a Cargo.toml,
    the example is a Rust package, and beside a go.mod it is a Go test.
    """
    from isotrace.project.scaffold.install_source import checked_source, own_source
    from isotrace.project.scaffold.starter import plan_starter
    from isotrace.render.terminal import print_lines

    source = own_source() if install_from is None else checked_source(install_from)
    starter = plan_starter(folder, ci, source, template)
    for path, content in starter.new.items():
        write_text(folder / path, content)
        print_lines([f"wrote  {folder / path}"])
    print_lines(f"kept   {folder / path}, which already exists" for path in starter.kept)
    name = f"./{folder}" if str(folder).startswith("-") else str(folder)
    enter = "" if folder.samefile(".") else f"cd {shlex.quote(name)} && "
    for note in (*starter.notes, f"Next: {enter}{starter.go_command or 'isotrace check'}"):
        print_lines(["", *note.split("\n")])
