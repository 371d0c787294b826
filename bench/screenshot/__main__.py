"""`python -m bench.screenshot [NAME]...` retakes the named pictures of docs/images, or all."""

from __future__ import annotations

from contextlib import closing
from pathlib import Path
from tempfile import TemporaryDirectory

import click

from bench.app import chromium
from bench.manual import IMAGES
from bench.screenshot.scenes import SCENES
from bench.screenshot.studio import Studio

_FILES = {Path(file).stem: file for file in SCENES}


@click.command(epilog=f"The pictures: {', '.join(_FILES)}.")
@click.argument("names", nargs=-1, type=click.Choice(list(_FILES)), metavar="[NAME]...")
def main(names: tuple[str, ...]) -> None:
    """Retake the manual's pictures."""
    with (
        TemporaryDirectory() as folder,
        chromium() as browser,
        closing(Studio(browser, Path(folder))) as studio,
    ):
        for name in names or _FILES:
            file = IMAGES / _FILES[name]
            with studio.taking(file):
                SCENES[file.name](studio)
            click.echo(f"{file.name}: {file.stat().st_size // 1000} kB")


main()
