import click

from isotrace.render.streams import echo


@click.command("list")
def command() -> None:
    """List the built-in kernels and their parameters."""
    from isotrace.kernels import catalogue

    rows = [("kernel", "w", "secret", "lanes", "description")]
    for kernel in catalogue.KERNELS.values():
        window, lanes = str(kernel.window or "-"), str(kernel.lanes)
        rows.append((kernel.name, window, kernel.secret, lanes, kernel.description))
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    for row in rows:
        echo("  ".join(map(str.ljust, row, widths)).rstrip())
    echo(
        "\nParameters follow the name, as in dword-scatter:w=5,bits=2048\n"
        f"  w              window, 1 to {catalogue.MAX_WINDOW}\n"
        f"  bits           operand size, a multiple of 8 up to {catalogue.MAX_MODULUS_BITS}"
        f" (default {catalogue.DEFAULT_BITS})\n"
        "  exponent_bits  a shorter secret exponent, for a quicker check\n"
        "  secret         exponent, or all: base, exponent and modulus\n"
        f"  multiplier     {', '.join(catalogue.MULTIPLIERS)}\n"
        f"  schedule       {', '.join(catalogue.SCHEDULES)}\n"
        f"  layout         {', '.join(catalogue.LAYOUTS)}\n"
        f"  setup          of moduli, in lanes of 32-bit digits: {', '.join(catalogue.SETUPS)}\n"
        f"  rsa            CRT-RSA instead of one power: {', '.join(catalogue.RSA_FORMS)}"
    )
