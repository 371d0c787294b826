"""The model settings and keys that the shell and env files hold."""

from __future__ import annotations

import os
from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Protocol

from dotenv import dotenv_values

from graphstep.common.secrets import secrets_of_variables
from graphstep.errors import InputError
from graphstep.models.providers.choice import PRESETS, ModelChoice, endpoint_of, read_extra_body

_OPENAI = PRESETS["openai"].base_url
# What LangChain's packages read, where that is not `<PROVIDER>_API_KEY`.
_PROVIDERS_VARIABLES = {
    "bedrock": ("AWS_BEARER_TOKEN_BEDROCK",),
    "bedrock_converse": ("AWS_BEARER_TOKEN_BEDROCK",),
    "google_genai": ("GOOGLE_API_KEY", "GEMINI_API_KEY"),
    "ibm": ("WATSONX_API_KEY", "WATSONX_APIKEY"),
    "meta": ("MODEL_API_KEY",),
    "mistralai": ("MISTRAL_API_KEY",),
    "perplexity": ("PPLX_API_KEY",),
}


class Budget(Protocol):
    """A limit on the requests that real models are sent."""

    def charge(self, *, is_retry: bool = False) -> None:
        """Count one request, or raise if there is none left."""

    def refund(self, requests: int) -> None: ...


@dataclass(frozen=True)
class Environment:
    """Sets of variables, or the env files that hold them. The first to set one wins.

    They are kept apart so that a base URL in one cannot attract the key of another.
    """

    sources: tuple[Mapping[str, str] | Path, ...] = field(default=(), repr=False)
    budget: Budget | None = None

    @classmethod
    def here(cls, *first: Mapping[str, str] | Path) -> Environment:
        """`first`, then this process's variables as they are now, then this folder's `.env`."""
        return cls((*first, dict(os.environ), Path(".env").absolute()))

    def choice(self) -> ModelChoice | None:
        """The model that the variables describe, if they name one or an endpoint."""
        merged = self._merged()
        if not (url := _named_url(merged)):
            return None
        try:
            return ModelChoice(
                _named_model(merged),
                url,
                cheap_model=merged.get("LLM_CHEAP_MODEL", ""),
                extra_body=read_extra_body(merged.get("LLM_EXTRA_BODY", ""), "LLM_EXTRA_BODY"),
            )
        except InputError as error:
            raise InputError(f"The environment's model settings cannot be used. {error}") from None

    def key_for(self, choice: ModelChoice) -> tuple[str, str] | None:
        """The name and value of the variable that holds a key for this very endpoint."""
        merged = self._merged()
        for variables in self._read():
            for name in _key_variables(choice, variables, merged):
                if name in variables:
                    return name, variables[name]
        return None

    def secrets(self) -> set[str]:
        """The values that look like keys, for an error or a print may quote one."""
        return set().union(*map(secrets_of_variables, self._read()))

    def _merged(self) -> dict[str, str]:
        return {name: value for each in self._read()[::-1] for name, value in each.items()}

    def _read(self) -> list[dict[str, str]]:
        return [
            {
                name: text.strip()
                for name, text in _variables(source).items()
                if text and text.strip()
            }
            for source in self.sources
        ]


def _variables(source: Mapping[str, str] | Path) -> Mapping[str, str | None]:
    if not isinstance(source, Path):
        return source
    # A project's unreadable env file is reported when the project loads.
    with suppress(OSError, ValueError):
        return dotenv_values(source, encoding="utf-8-sig")
    return {}


def _named_model(variables: Mapping[str, str]) -> str:
    return variables.get("LLM_MODEL") or variables.get("OPENAI_MODEL", "")


def _named_url(variables: Mapping[str, str]) -> str:
    url = variables.get("LLM_BASE_URL") or _openai_url(variables)
    return url or (_OPENAI if _named_model(variables) else "")


def _openai_url(variables: Mapping[str, str]) -> str:
    return variables.get("OPENAI_BASE_URL") or variables.get("OPENAI_API_BASE", "")


def _key_variables(
    choice: ModelChoice, variables: Mapping[str, str], merged: Mapping[str, str]
) -> Iterator[str]:
    """The variables of one source whose key would be meant for the choice's endpoint."""
    if choice.provider:
        yield from _PROVIDERS_VARIABLES.get(choice.provider, ())
        yield f"{choice.provider.upper()}_API_KEY"
        return
    openai = _openai_url(variables) or _OPENAI
    # This key names no provider. With no address beside it, it takes that of another source.
    general = variables.get("LLM_BASE_URL") or _openai_url(variables) or _named_url(merged)
    if _is_endpoint(general, choice):
        yield "LLM_API_KEY"
    if choice.preset and choice.base_url != _OPENAI:
        yield from choice.preset.key_variables
    if _is_endpoint(openai, choice):
        yield "OPENAI_API_KEY"


def _is_endpoint(url: str, choice: ModelChoice) -> bool:
    with suppress(InputError):
        return endpoint_of(url) == choice.base_url
    return False
