"""What a model's failure means, and what to try."""

from __future__ import annotations

import traceback

from graphstep.compat.optional import optional_class


def _error(name: str) -> type[BaseException]:
    kind: type[BaseException] = optional_class("langchain_core.exceptions", name)
    return kind


_BROKEN = "The reply broke off before its end, so none of it was used. Retry asks again."
_TIMED_OUT = (
    "The model did not answer within the time-out. Retry, or allow it longer in the model's"
    " settings."
)
_HINTS: dict[type[BaseException], str] = {
    _error("ContextOverflowError"): (
        "The request is longer than the model can read. Summarise or trim the messages, or"
        " choose a model with a larger context."
    ),
    _error("ModelAuthenticationError"): (
        "The provider refused the key (401). Check that it is whole, still valid, and meant for"
        " this endpoint. Then retry."
    ),
    _error("ModelPermissionDeniedError"): (
        "The key is not allowed to do this (403). Check that its account may use this model,"
        " from this region."
    ),
    _error("ModelNotFoundError"): (
        "The provider knows no such model or path (404). Check the model's name, and the base"
        " URL, which often ends in `/v1`."
    ),
    _error("ModelRateLimitError"): (
        "The provider is limiting requests, or the account's quota is spent (429). Wait a moment"
        " and retry."
    ),
    _error("ModelInvalidRequestError"): (
        "The provider refused the request as it stands (400), and its words above say why. Usual"
        " causes are a setting in `extra_body`, a model that cannot call tools, or a tool call"
        " with no result. Model call shows what was sent."
    ),
    _error("ModelTimeoutError"): _TIMED_OUT,
    _error("ModelConnectionError"): (
        "The endpoint could not be reached. Check the base URL, and that its server is running."
        " Then retry."
    ),
    _error("ModelAPIError"): "The provider had a fault of its own. Wait a moment and retry.",
    _error("IncompleteStreamError"): _BROKEN,
}
# Once a reply has begun, the HTTP client's errors come through as they are. There are several
# such clients, so these go by name.
_BY_NAME = {
    "ReadTimeout": _TIMED_OUT,
    "ReadError": _BROKEN,
    "RemoteProtocolError": _BROKEN,
    "JSONDecodeError": _BROKEN,
}
_NO_REPLY = (
    "The endpoint answered, but with no reply. Check the base URL, which often ends in `/v1`."
)


def model_hint(error: BaseException) -> str:
    """Blank for an error that is not a chat model's."""
    if not isinstance(error, _error("ModelError")) and not _came_from_model(error):
        return ""
    if isinstance(error, _error("ModelConnectionError")) and _is_broken(error.__cause__):
        return _BROKEN
    if getattr(error, "status_code", None) == 402:
        return "The account has no credit left (402). Top it up, and retry."
    if getattr(error, "type", None) == "exceed_context_size_error":  # llama.cpp's
        return _HINTS[_error("ContextOverflowError")]
    if isinstance(error, ValueError) and str(error).startswith("No generation"):
        return _NO_REPLY
    known = (hint for kind, hint in _HINTS.items() if isinstance(error, kind))
    return next(known, _BY_NAME.get(type(error).__name__, ""))


def _is_broken(cause: BaseException | None) -> bool:
    while cause and _BY_NAME.get(type(cause).__name__) != _BROKEN:
        cause = cause.__cause__
    return cause is not None


def _came_from_model(error: BaseException) -> bool:
    return any(
        frame.f_globals.get("__name__") == "langchain_core.language_models.chat_models"
        for frame, _ in traceback.walk_tb(error.__traceback__)
    )
