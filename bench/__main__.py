"""`python -m bench [NAME]...` runs the named benchmarks, or all of them."""

from importlib import import_module
from pathlib import Path

import click

# Any module here that defines `main` is a benchmark, except the one that takes pictures.
NAMES = [
    file.stem
    for file in sorted(Path(__file__).parent.glob("[a-z]*.py"))
    if "\ndef main(" in file.read_text(encoding="utf-8") and file.stem != "screenshot"
]


@click.command()
@click.argument("names", nargs=-1, type=click.Choice(NAMES))
def main(names: tuple[str, ...]) -> None:
    """Measure graphstep on this machine."""
    for name in names or NAMES:
        import_module(f"bench.{name}").main()


main()
