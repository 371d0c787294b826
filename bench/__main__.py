"""`python -m bench [NAME]...` runs the named benchmarks, or all of them."""

from importlib import import_module

import click

NAMES = ("engine", "clicks", "memory")


@click.command()
@click.argument("names", nargs=-1, type=click.Choice(NAMES))
def main(names: tuple[str, ...]) -> None:
    """Measure graphstep on this machine."""
    for name in names or NAMES:
        import_module(f"bench.{name}").main()


main()
