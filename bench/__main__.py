"""`python -m bench [NAME]...` runs the named benchmarks, or all of them."""

from importlib import import_module
from pathlib import Path

import click

_HERE = Path(__file__).parent
# Any module or package here that defines `main` is a benchmark.
NAMES = sorted(
    file.relative_to(_HERE).parts[0].removesuffix(".py")
    for file in (*_HERE.glob("[a-z]*.py"), *_HERE.glob("*/__init__.py"))
    if "\ndef main(" in file.read_text(encoding="utf-8")
)


@click.command(epilog=f"The benchmarks: {', '.join(NAMES)}.")
@click.argument("words", nargs=-1, metavar="[NAME]...")
def main(words: tuple[str, ...]) -> None:
    """Measure graphstep on this machine. The words after `scale` name its dimensions."""
    end = words.index("scale") + 1 if "scale" in words else len(words)
    names, dimensions = words[:end], words[end:]
    if unknown := [name for name in names if name not in NAMES]:
        raise click.UsageError(f"There is no {unknown[0]}. The benchmarks: {', '.join(NAMES)}.")
    for name in names or NAMES:
        import_module(f"bench.{name}").main(*(dimensions if name == "scale" else ()))


main()
