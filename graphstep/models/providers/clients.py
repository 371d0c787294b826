"""From a choice to a LangChain model, and errors that do not quote its key."""

from __future__ import annotations

import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from importlib.util import find_spec
from typing import Any

from langchain_core.language_models import BaseChatModel

from graphstep.common.secrets import Secrets
from graphstep.compat.whole_replies import checked
from graphstep.errors import InputError
from graphstep.models.providers.choice import PRESETS, ModelChoice
from graphstep.models.providers.dialects import Dialect
from graphstep.models.providers.replies import check_finished, check_whole

# Given none, the client would send $OPENAI_API_KEY, to whichever endpoint.
_NO_KEY = "none"


def build_model(choice: ModelChoice, name: str) -> BaseChatModel:
    """A model of the choice's endpoint. It streams, and sends the choice's key and no other."""
    with _setting_up(choice, name):
        if choice.provider:
            return checked(_other(choice, name), check_whole)
        return checked(_compatible(choice, name), check_finished)


def offered_models(choice: ModelChoice) -> list[str]:
    """The names that an OpenAI-compatible endpoint lists."""
    if choice.provider:
        return []
    with _setting_up(choice, "any"):
        client = _compatible(choice, "any").root_client
    return sorted(str(model.id) for model in client.models.list().data)


@contextmanager
def _setting_up(choice: ModelChoice, name: str) -> Iterator[None]:
    try:
        with key_hidden(choice.key):
            yield
    except ImportError as error:
        raise InputError(f"{error} The Python in use is {sys.executable}.") from None
    except ValueError as error:
        raise InputError(
            f"The model `{name}` of {choice.place} cannot be set up: {error}"
        ) from None


def _compatible(choice: ModelChoice, name: str) -> Any:
    """A `ChatOpenAI`. Importing it takes a second, which offline runs do not spend."""
    if not find_spec("langchain_openai"):
        raise ImportError("Real models need `pip install langchain-openai`.")
    from langchain_openai import ChatOpenAI

    from graphstep.compat import openai_chat

    options: dict[str, Any] = {
        "model": name,
        "base_url": choice.base_url,
        "api_key": choice.key or _NO_KEY,
        "extra_body": dict(choice.extra_body) or None,
        "timeout": choice.timeout,
        "max_retries": choice.retries,
        "streaming": True,
        "stream_usage": True,
    }
    if choice.preset is PRESETS["openai"]:
        return ChatOpenAI(**options)
    model = openai_chat.ChatOpenAI(**options, use_responses_api=False)
    _drop_openai_account(model, choice.key or _NO_KEY)
    return model.speaking(Dialect(choice.preset.quirks if choice.preset else ()))


def _drop_openai_account(model: Any, key: str) -> None:
    """The client adds headers from $OPENAI_ORG_ID, $OPENAI_CUSTOM_HEADERS and their like."""
    from openai import omit

    custom = (line.partition(":")[0] for line in os.getenv("OPENAI_CUSTOM_HEADERS", "").split("\n"))
    names = ["OpenAI-Organization", "OpenAI-Project", *map(str.strip, custom)]
    headers = {name: f"Bearer {key}" if name.lower() == "authorization" else omit for name in names}
    headers.pop("", None)
    model.root_client = model.root_client.with_options(default_headers=headers)
    model.root_async_client = model.root_async_client.with_options(default_headers=headers)
    model.client = model.root_client.chat.completions
    model.async_client = model.root_async_client.chat.completions


def _other(choice: ModelChoice, name: str) -> BaseChatModel:
    if not find_spec("langchain"):
        raise ImportError(f"A model of `{choice.provider}` needs `pip install langchain`.")
    from langchain.chat_models import init_chat_model

    options: dict[str, Any] = {"timeout": choice.timeout, "max_retries": choice.retries}
    if choice.key:
        options["api_key"] = choice.key
    model: BaseChatModel = init_chat_model(name, model_provider=choice.provider, **options)
    streams = "streaming" in type(model).model_fields
    return model.model_copy(update={"streaming": True}) if streams else model


@contextmanager
def key_hidden(key: str) -> Iterator[None]:
    """A provider may quote the key that it refuses, and a graph may put that in its state."""
    try:
        yield
    except Exception as error:
        _hide(error, Secrets([key]), set())
        raise


def _hide(error: BaseException | None, secrets: Secrets, seen: set[int]) -> None:
    if error is None or id(error) in seen:
        return
    seen.add(id(error))
    error.args = _without(error.args, secrets)
    vars(error).update(_without(vars(error), secrets))
    for earlier in (error.__cause__, error.__context__):
        _hide(earlier, secrets, seen)


def _without(value: Any, secrets: Secrets) -> Any:
    """Unlike `scrub_data`, it keeps each type, since the error is still to be handled."""
    if type(value) is dict:
        return {name: _without(item, secrets) for name, item in value.items()}
    if type(value) in (list, tuple):
        return type(value)(_without(item, secrets) for item in value)
    return secrets.scrub(value) if isinstance(value, str) else value
