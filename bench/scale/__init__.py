"""Every feature at the usual size and at ten times that: `python -m bench scale [DIMENSION]...`"""

from __future__ import annotations

import click

from bench.scale.dimensions import DIMENSIONS, steps
from bench.scale.stand import Stand, set_up

_WARM_UP_STEPS = 12


def main(*names: str) -> None:
    if unknown := [name for name in names if name not in DIMENSIONS]:
        raise click.UsageError(f"`scale` has {', '.join(DIMENSIONS)}, but no {unknown[0]}.")
    print("Milliseconds at the usual size and at ten times that. A command includes its start.")
    with set_up() as stand:
        stand.times_of(steps, _WARM_UP_STEPS)  # Each feature imports its modules at first use.
        for name in names or DIMENSIONS:
            _measure(stand, name)


def _measure(stand: Stand, name: str) -> None:
    measure, usual, unit = DIMENSIONS[name]
    small, large = (stand.times_of(measure, size) for size in (usual, 10 * usual))
    print(f"\n{name:<42}{f'{usual:,}':>9}{f'{10 * usual:,}':>10} {unit}")
    for (interface, feature), first in small.items():
        second = large[interface, feature]
        print(f"  {interface:<9}{feature:<31}{first:9,.1f}{second:10,.1f}{second / first:6.1f}×")
