"""What a name says about its value: `api_key` holds a secret, `sort_key` none, `maps_key` may."""

from __future__ import annotations

import enum
import functools
import re

_WORD = re.compile(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+")
_LONGEST_NAME = 100


class Suspicion(enum.IntEnum):
    NONE = 0
    IF_RANDOM = 1
    """The value is a secret unless it reads as words."""
    IF_TEXT = 2
    """Any text is a secret, and a number is a count."""
    ALWAYS = 3


def _either(words: str) -> str:
    return f"(?:{'|'.join(words.split())})"


# Last words that make a name describe a secret and not hold it, as in `api_key_env`.
_DESCRIBING = _either(
    "budget count dir enabled endpoint env expires expiry field file format hint label length"
    " limit method mode model name param path policy prefix prompt provider required scheme"
    " scope size timeout ttl type uri url usage var variable version"
)
# What a key, a token or a pass is of, where it is no secret.
_HARMLESS = _either(
    "answer blob bos bucket cache cls column completion content context continuation data dedup"
    " dict doc document embedding end eos field file filter first foreign group hash history"
    " idempotency index input item join label last lookup map mask max memory message messages"
    " metadata min multi next num object output pad page pagination parent partition primary"
    " prompt public query question range result routing row second sep shard single sort source"
    " special start state stop target text title total unique unk value vector"
)
# What a key is of, where it is a secret whatever it looks like.
_SECRET_KINDS = _either(
    "access account admin anthropic api app auth azure client cohere consumer deepseek encryption"
    " gemini google groq licen[cs]e llm master mistral openai openrouter pinecone private secret"
    " serper service signing ssh stripe subscription tavily"
)
_PASSWORD = "pass(?:word|wd|phrase|code)s?"
# The first that is found in a name, whose words are joined by `_`, decides.
_RULES = [
    (re.compile(pattern), suspicion)
    for pattern, suspicion in (
        (rf"_{_DESCRIBING}s?$", Suspicion.NONE),
        (rf"(?:^|_){_HARMLESS}_?(?:key|token|pass)s?$", Suspicion.NONE),
        (rf"(?:{_PASSWORD}|secret)$", Suspicion.ALWAYS),
        (rf"{_PASSWORD}_|(?:^|_){_SECRET_KINDS}_?keys?(?:_|$)|apikeys?$", Suspicion.IF_TEXT),
        (r"(?:access|api|auth|bearer|refresh|session)_?tokens?(?:_|$)|token$", Suspicion.IF_TEXT),
        (
            r"(?:^|_)(?:auth|authorization|bearer|cookies?|credentials?|creds|dsn|jwt|pass|pat|pwd"
            r"|secrets)$",
            Suspicion.IF_TEXT,
        ),
        (
            r"(?:^|_)(?:auth|authorization|bearer|cookie|credential|jwt|secret|token)s?(?:_|$)"
            r"|(?:^|_)(?:keys?|pw|sig|signature)$",
            Suspicion.IF_RANDOM,
        ),
    )
]


def words_of(name: str) -> list[str]:
    """In small letters, whether it is written as `api_key` or as `apiKey`."""
    return [word.lower() for word in _WORD.findall(name)]


def suspicion_of(name: object) -> Suspicion:
    if isinstance(name, bytes):  # HTTP clients keep the names of headers so.
        name = name.decode("latin-1")
    is_name = isinstance(name, str) and len(name) <= _LONGEST_NAME
    return _suspicion_of(name) if is_name else Suspicion.NONE


def is_secret_name(name: object) -> bool:
    """Whether the name alone marks a secret, as for a field of a form that is still empty."""
    return suspicion_of(name) >= Suspicion.IF_TEXT


@functools.lru_cache(maxsize=4096)
def _suspicion_of(name: str) -> Suspicion:
    joined = "_".join(words_of(name))
    return next((found for rule, found in _RULES if rule.search(joined)), Suspicion.NONE)
