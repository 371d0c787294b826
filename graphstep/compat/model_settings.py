"""The settings of a call of a chat model: those that LangChain gathers, and those it leaves out."""

from __future__ import annotations

import enum
import re
from collections.abc import Mapping
from functools import cache
from typing import Any

from langchain_core.language_models import BaseChatModel
from langchain_core.messages import BaseMessage
from pydantic import BaseModel

from graphstep.common.secrets import is_secret_name, is_wrapped_secret

_TRANSPORT = re.compile(r"stream|streaming|stream_usage|max_retries|\w*timeout|\w*_proxy|ls_\w+")
# A model of the user's own may count its calls in a number or a list, which is no setting.
_SETTING = re.compile(r"n|seed|top_k|max_\w*tokens|stop\w*|\w*(headers|kwargs|body|options|params)")
_DATA = (str, int, float, Mapping, list, tuple, enum.Enum, BaseModel, type)
# With one of these on, the provider is sent an id from the last reply's metadata.
_CONTINUING = ("use_previous_", "reuse_last_")


class ModelSettings(dict[str, Any]):
    """What LangChain reports of a call, which for most models lacks even the address."""

    def __init__(
        self,
        model: BaseChatModel,
        messages: list[BaseMessage],
        stop: Any,
        options: Mapping[str, Any],
        *,
        streamed: bool = False,
    ) -> None:
        super().__init__(model._get_invocation_params(stop=stop, **options))
        self.name = str(self.get("model") or self.get("model_name") or model._llm_type)
        self.model, self.stop, self.options = model, stop, options
        self.streamed = streamed
        """Whether the caller reads the reply piece by piece."""
        self.credentials = {
            name: value for name, value in vars(model).items() if _is_credential(name, value)
        }
        reported = {name: value for name, value in self.items() if name not in self.credentials}
        self.sent = without_transport({**_fields(model), **reported, **options})
        """All that decides what is sent besides the messages, and where to.

        The model's own key is not part of it, since a new key asks the same model.
        """
        if any(value and name.startswith(_CONTINUING) for name, value in self.sent.items()):
            earlier = [each.response_metadata for each in messages if each.type == "ai"]
            self.sent["continues"] = earlier[-1:]


def model_type(settings: Mapping[str, object]) -> str:
    """What the model calls its own kind, such as `openai-chat`."""
    return str(settings.get("_type"))


def _is_credential(name: str, value: object) -> bool:
    return value is not None and (is_secret_name(name) or is_wrapped_secret(value))


def without_transport(settings: Mapping[str, Any]) -> dict[str, Any]:
    """Unset ones go too, so that a library's new setting does not make a request another."""
    return {
        name: value
        for name, value in sorted(settings.items())
        if value is not None and not _TRANSPORT.fullmatch(name)
    }


def _fields(model: BaseChatModel) -> dict[str, Any]:
    found: dict[str, Any] = {"output_version": model.output_version}
    providers = _fields_of_providers(type(model))
    for name, field in type(model).model_fields.items():
        value = vars(model).get(name)
        if name in BaseChatModel.model_fields or value is None or _is_credential(name, value):
            continue
        is_setting = (
            name in providers or isinstance(value, str | float | bool) or _SETTING.fullmatch(name)
        )
        if isinstance(value, BaseChatModel):
            found[name] = ModelSettings(value, [], None, {}).sent
        elif "client" in name and not isinstance(value, _DATA):
            found[name] = _address(value)
        elif is_setting and isinstance(value, _DATA) and value not in (field.default, {}, []):
            found[name] = value
    return found


@cache
def _fields_of_providers(kind: type) -> frozenset[str]:
    return frozenset(
        name
        for base in kind.__mro__
        if re.match(r"langchain_(?!core|.*fake)", base.__module__)
        for name in getattr(base, "model_fields", ())
    )


def _address(client: object) -> str | None:
    """A client may have taken its address from the environment, unknown to its model."""
    owners = client, getattr(client, "_client", None)
    return next((str(url) for each in owners if (url := getattr(each, "base_url", None))), None)
