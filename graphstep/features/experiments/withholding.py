"""An experiment is stored without the secrets that its runs would not store."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

from graphstep.common.secrets import Secrets
from graphstep.compat.channels import untracked_keys
from graphstep.compat.graphs import AnyGraph
from graphstep.engine.settings import Settings
from graphstep.features.experiments.cells import Case
from graphstep.features.experiments.views import Table, Variant
from graphstep.storage.codec import Codec


def variant_without_secrets(variant: Variant) -> Variant:
    withheld = Settings(**Settings(variant.config or {}, variant.context).stored(Codec()))
    if not withheld.needed:
        return variant
    config, context = withheld.known()
    return Variant(variant.graph, context, config)


def untracked_secrets(graphs: Sequence[AnyGraph], cases: list[list[Case]]) -> Secrets:
    """Those that the table gives to keys which the graphs keep out of their checkpoints."""
    secrets = Secrets()
    for graph, own in zip(graphs, cases, strict=True):
        keys = untracked_keys(graph.channels)
        inputs = [case.input for case in own if isinstance(case.input, dict)]
        secrets.learn([{key: given.get(key) for key in keys} for given in inputs])
    return secrets


def inputs_without(
    secrets: Secrets, table: Table, cases: list[list[Case]]
) -> tuple[Table, list[list[Case]]]:
    scrub = secrets.scrub_state
    rows = [list(map(scrub, row, table.columns)) for row in table.rows]
    inputs = [[replace(case, input=scrub(case.input)) for case in own] for own in cases]
    return replace(table, rows=rows), inputs
