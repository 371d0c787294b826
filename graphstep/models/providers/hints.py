"""What a model's failure means, and what to try.

Errors go by their HTTP status and by the names of their classes, because there are several
clients, and only newer versions of LangChain give their errors classes in common.
"""

from __future__ import annotations

import traceback
from collections.abc import Mapping

from graphstep.models.providers.replies import (
    BROKEN,
    FILTERED,
    OUT_OF_TOKENS,
    TOO_LONG,
    UnfinishedReplyError,
)

_TIMED_OUT = (
    "The model did not answer within the time-out. Retry, or allow it longer in the model's"
    " settings."
)
_UNREACHED = (
    "The endpoint could not be reached. Check the base URL, and that its server is running."
    " Then retry."
)
_OWN_FAULT = "The provider had a fault of its own. Wait a moment and retry."
_IN_STREAM = (
    "The provider took the request, and then sent the error above in place of the rest of its"
    " reply, so none of it was used. Retry asks again."
)
_NO_REPLY = (
    "The endpoint answered, but not with a stream of a reply. Check the base URL, which often"
    " ends in `/v1`. Some gateways also answer so when they refuse a key or a model's name."
)
_BY_STATUS = {
    400: (
        "The provider refused the request as it stands (400), and its words above say why. Usual"
        " causes are a setting in `extra_body`, a model that cannot call tools, or a tool call"
        " with no result. Model call shows what was sent."
    ),
    401: (
        "The provider refused the key (401). Check that it is whole, still valid, and meant for"
        " this endpoint and its region. Then retry."
    ),
    402: "The account has no credit left (402). Top it up, and retry.",
    403: (
        "The key is not allowed to do this (403). Check that its account may use this model,"
        " from this region."
    ),
    404: (
        "The provider knows no such model or path (404). Check the model's name, and the base"
        " URL, which often ends in `/v1`."
    ),
    408: _TIMED_OUT,
    413: TOO_LONG,
    422: "The provider cannot use a setting of the request (422). Its words above say which.",
    429: (
        "The provider is limiting requests, or the account's quota is spent (429). Wait a moment"
        " and retry."
    ),
}
_BY_CLASS = {
    "ModelAuthenticationError": _BY_STATUS[401],
    "ModelPermissionDeniedError": _BY_STATUS[403],
    "ModelNotFoundError": _BY_STATUS[404],
    "ModelRateLimitError": _BY_STATUS[429],
    "ModelInvalidRequestError": _BY_STATUS[400],
    **dict.fromkeys(("ModelTimeoutError", "APITimeoutError", "ReadTimeout"), _TIMED_OUT),
    "StreamChunkTimeoutError": _TIMED_OUT,
    **dict.fromkeys(("ModelConnectionError", "APIConnectionError"), _UNREACHED),
    "ModelAPIError": _OWN_FAULT,
    "IncompleteStreamError": BROKEN,
    "LengthFinishReasonError": OUT_OF_TOKENS,
    "ContentFilterFinishReasonError": FILTERED,
    "APIError": _IN_STREAM,
}
# Once a reply has begun, the HTTP client's errors come through, as they are or as a cause.
_BREAKS = frozenset({"ReadError", "RemoteProtocolError", "JSONDecodeError"})
_UNCONNECTED = frozenset({"ConnectError", "ConnectTimeout"})
_BY_CODE = {
    "context_length_exceeded": TOO_LONG,
    "exceed_context_size_error": TOO_LONG,  # llama.cpp
    "data_inspection_failed": FILTERED,  # Qwen
    "content_filter": FILTERED,  # Kimi
}


_THE_TEACHERS = "Tell your teacher, who alone can mend that."
_UNPAID = "The call was not counted."
FOR_VISITORS = {
    _BY_STATUS[401]: f"The provider refused the room's key (401). {_THE_TEACHERS} {_UNPAID}",
    _BY_STATUS[402]: f"The room's account has no credit left (402). {_THE_TEACHERS} {_UNPAID}",
    _BY_STATUS[403]: f"The room's key may not use this model (403). {_THE_TEACHERS} {_UNPAID}",
    _BY_STATUS[404]: f"The provider does not know the room's model (404). {_THE_TEACHERS}",
    _BY_STATUS[429]: (
        "The provider is limiting the whole room's requests, or the room's quota is spent (429)."
        f" {_UNPAID} Wait a moment and retry."
    ),
    _TIMED_OUT: "The room's model did not answer in time. Retry, or tell your teacher.",
    _UNREACHED: "The room's model could not be reached. Retry, or tell your teacher.",
    _NO_REPLY: f"The room's model answered, but not with a reply. {_THE_TEACHERS}",
}
"""The hints that speak of the reader's own key or settings, as a workshop's visitors get them."""


def model_hint(error: BaseException) -> str:
    """Blank for an error that is not a chat model's."""
    if isinstance(error, UnfinishedReplyError):
        return error.hint
    classes = {kind.__name__ for kind in type(error).__mro__}
    if "ModelError" not in classes and not _came_from_model(error):
        return ""
    if "ContextOverflowError" in classes:
        return TOO_LONG
    if hint := _from_answer(error):
        return hint + _asked_wait(error)
    if _is_broken(error):
        return BROKEN
    if isinstance(error, ValueError) and str(error).startswith("No generation"):
        return _NO_REPLY
    return next((hint for name, hint in _BY_CLASS.items() if name in classes), "")


def is_unavailable(error: BaseException) -> bool:
    """Whether a model failed for its account or its endpoint, whatever it was asked."""
    statuses = (_BY_STATUS[status] for status in (401, 402, 403, 404, 429))
    return model_hint(error).startswith((*statuses, _TIMED_OUT, _UNREACHED, _OWN_FAULT, _NO_REPLY))


def was_never_begun(error: BaseException | None) -> bool:
    """Whether a request got an HTTP error status or no connection, and so cost nothing."""
    while error:
        status = getattr(getattr(error, "response", error), "status_code", None)
        if (isinstance(status, int) and status >= 400) or type(error).__name__ in _UNCONNECTED:
            return True
        error = error.__cause__
    return False


def _from_answer(error: BaseException) -> str:
    """By the provider's own code, or by the status, which inside a stream is given as the code."""
    codes = [str(getattr(error, name, "")) for name in ("status_code", "code", "type")]
    if hint := next(filter(None, map(_BY_CODE.get, codes)), ""):
        return hint
    status = next((int(code) for code in codes if code.isdecimal()), 0)
    return _OWN_FAULT if 500 <= status < 600 else _BY_STATUS.get(status, "")


def _asked_wait(error: BaseException) -> str:
    headers = getattr(getattr(error, "response", None), "headers", None)
    seconds = headers.get("retry-after", "") if isinstance(headers, Mapping) else ""
    return f" It asks for a wait of {seconds} s." if seconds.isdecimal() else ""


def _is_broken(cause: BaseException | None) -> bool:
    while cause and type(cause).__name__ not in _BREAKS:
        cause = cause.__cause__
    return cause is not None


def _came_from_model(error: BaseException) -> bool:
    return any(
        frame.f_globals.get("__name__") == "langchain_core.language_models.chat_models"
        for frame, _ in traceback.walk_tb(error.__traceback__)
    )
