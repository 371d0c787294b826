"""The options that commands share, and what their words mean."""

from __future__ import annotations

import sys
from collections.abc import Callable, Mapping
from dataclasses import replace
from functools import cache
from pathlib import Path
from typing import Any

import click

from graphstep.common.limits import MAX_BYTES, parse_json, read_json
from graphstep.errors import InputError
from graphstep.models.providers.choice import ModelChoice
from graphstep.models.providers.environment import Environment
from graphstep.views import Example, GraphCard, Json

JSON_OR_FILE = "JSON_OR_@FILE"

json_flag = click.option(
    "--json", is_flag=True, expose_value=False, help="Print one JSON document, and nothing else."
)
db_option = click.option(
    "--db",
    metavar="PATH_OR_URL",
    help="A SQLite file or Postgres URL for runs. Default: $GRAPHSTEP_DB, else your data folder.",
)
model_option = click.option(
    "--model",
    metavar="NAME",
    help="For gallery graphs and stacks: offline (the default), env, or PROVIDER:MODEL.",
)
answers_option = click.option(
    "--answer",
    "answers",
    metavar=JSON_OR_FILE,
    multiple=True,
    help="The answer to an interrupt. Repeat it, in the order asked.",
)


def input_options(function: Callable[..., Any]) -> Callable[..., Any]:
    """`--input`, `--context` and `--config`, for `read_inputs`."""
    for name, text in (
        ("--config", 'Such as {"recursion_limit": 10}.'),
        ("--context", "The run's context."),
        ("--input", "Default: the graph's first example."),
    ):
        function = click.option(name, metavar=JSON_OR_FILE, help=text)(function)
    return function


def read_inputs(texts: Mapping[str, str | None]) -> dict[str, Json]:
    """The values of those that were given."""
    return {
        name: json_argument(text, f"--{name}") for name, text in texts.items() if text is not None
    }


def with_defaults(given: Mapping[str, Json], card: GraphCard) -> Example:
    """With no input, the graph's first example supplies whatever was not given."""
    base = card.examples[0] if card.examples and "input" not in given else Example("", {})
    return replace(base, **given)


def database_path(db: str | None) -> Path | str:
    from graphstep.project.environment import in_full
    from graphstep.storage.database import default_path, is_url

    if db is not None and (not db or ("://" in db and not is_url(db))):
        raise InputError("--db should be the path of a SQLite file, or a postgresql:// URL.")
    return in_full(db or default_path())


@cache
def standard_input() -> bytes:
    return sys.stdin.buffer.read(MAX_BYTES + 1)


def chosen_model(
    text: str | None, environment: Environment, option: str = "--model"
) -> ModelChoice | None:
    if text is None or text == "offline":
        return None
    if text != "env":
        return ModelChoice.named(text)
    choice = environment.choice()
    if choice is None or not choice.model:
        raise InputError(f"{option} env needs LLM_MODEL or OPENAI_MODEL, in the shell or in .env.")
    return choice


def json_argument(text: str, option: str) -> Json:
    """JSON as typed, or from `@file`, or from standard input with `@-`."""
    if text == "@-":
        return parse_json(standard_input(), "Standard input")
    if text.startswith("@"):
        return read_json(Path(text[1:]).expanduser())
    try:
        return parse_json(text, option)
    except InputError as error:
        if text.lstrip().startswith(("{", "[", '"')) or not text.strip():
            raise
        hint = "Text needs double quotes, as in '\"yes\"', and a file an @, as in @input.json."
        raise InputError(f"{error} {hint}") from None
