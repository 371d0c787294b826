"""A choice of real model, as plain data. None, wherever one is asked for, is the offline model."""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from urllib.parse import urlsplit

from graphstep.common.limits import check_limits, parse_json
from graphstep.common.secrets import is_secret, named_parts
from graphstep.errors import InputError
from graphstep.models.providers.dialects import Quirk
from graphstep.views import Json

MAX_TIMEOUT = 3600
MAX_RETRIES = 10


@dataclass(frozen=True)
class Preset:
    """A well-known endpoint that speaks OpenAI's protocol."""

    title: str
    base_url: str
    key_variables: tuple[str, ...] = ()
    """Where its key is usually kept. One that runs on this machine needs none."""
    other_urls: str = ""
    """A pattern for its other addresses, such as those of its other regions."""
    quirks: tuple[Quirk, ...] = ()

    def is_at(self, url: str) -> bool:
        return url == self.base_url or bool(url and re.fullmatch(self.other_urls, url))


PRESETS = {
    "openai": Preset("OpenAI", "https://api.openai.com/v1", ("OPENAI_API_KEY",)),
    "deepseek": Preset(
        "DeepSeek",
        "https://api.deepseek.com/v1",
        ("DEEPSEEK_API_KEY",),
        r"https://api\.deepseek\.com(/beta)?",
        (Quirk.MAX_TOKENS, Quirk.TEXT_ONLY),
    ),
    "qwen": Preset(
        "Qwen",
        "https://dashscope.aliyuncs.com/compatible-mode/v1",
        ("DASHSCOPE_API_KEY",),
        r"https://(dashscope-intl|dashscope-us|cn-hongkong\.dashscope|[\w-]+\.[\w-]+\.maas)"
        r"\.aliyuncs\.com/compatible-mode/v1",
    ),
    "kimi": Preset(
        "Kimi", "https://api.moonshot.cn/v1", ("MOONSHOT_API_KEY",), r"https://api\.moonshot\.ai/v1"
    ),
    "glm": Preset(
        "GLM",
        "https://open.bigmodel.cn/api/paas/v4",
        ("ZAI_API_KEY", "ZHIPUAI_API_KEY"),
        r"https://api\.z\.ai/api/paas/v4",
        (Quirk.MAX_TOKENS, Quirk.NO_FORCED_TOOL),
    ),
    "ollama": Preset("Ollama", "http://localhost:11434/v1", quirks=(Quirk.MAX_TOKENS,)),
    "llama.cpp": Preset("llama.cpp", "http://localhost:8080/v1"),
}


@dataclass(frozen=True)
class ModelChoice:
    """A model at a `base_url`, or one of a `provider` that `init_chat_model` knows.

    All of it but the key is stored with a run. Making a bad one raises `InputError`.
    """

    model: str
    base_url: str = ""
    provider: str = ""
    cheap_model: str = ""
    """For summaries and tool selection, at the same endpoint. Blank means `model`."""
    extra_body: Mapping[str, Json] = field(default_factory=dict)
    timeout: float = 60
    retries: int = 2
    key: str = field(default="", repr=False)
    """One that the user typed. Without it, the environment's for this endpoint is used."""

    def __post_init__(self) -> None:
        # Whatever is pasted tends to come with a space or a line break.
        for name in ("model", "provider", "cheap_model", "key"):
            object.__setattr__(self, name, getattr(self, name).strip())
        if not self.provider:
            object.__setattr__(self, "base_url", endpoint_of(self.base_url))
        elif self.base_url or self.extra_body:
            raise InputError("A base URL and `extra_body` are for OpenAI-compatible endpoints.")
        if not all("!" <= character <= "~" for character in self.key):
            raise InputError("The key holds a space or a character that no key has. Copy it again.")
        if not 0 < self.timeout <= MAX_TIMEOUT:
            raise InputError(f"The time-out should be above 0 and at most {MAX_TIMEOUT} seconds.")
        if not 0 <= self.retries <= MAX_RETRIES:
            raise InputError(f"The number of retries should be from 0 to {MAX_RETRIES}.")
        check_limits(self.extra_body, "`extra_body`")
        if secret := next(_secret_names(self.extra_body), None):
            raise InputError(f"`extra_body` is stored with each run, so it cannot hold `{secret}`.")

    @property
    def endpoint(self) -> str:
        """What a key belongs to."""
        return self.provider or self.base_url

    @property
    def preset(self) -> Preset | None:
        return next((each for each in PRESETS.values() if each.is_at(self.base_url)), None)

    @property
    def place(self) -> str:
        """The endpoint in a word, such as `DeepSeek` or `10.0.0.5:8000`."""
        return self.preset.title if self.preset else self.provider or urlsplit(self.base_url).netloc

    @classmethod
    def named(cls, text: str) -> ModelChoice:
        """From `provider:model`, where the provider is a preset or one of LangChain's."""
        provider, _, model = (part.strip() for part in text.partition(":"))
        if not provider or not model:
            raise InputError("Name the model as provider:model, such as ollama:qwen3:8b.")
        if preset := PRESETS.get(provider.lower()):
            return cls(model, preset.base_url)
        return cls(model, provider=provider.lower().replace("-", "_"))


def endpoint_of(url: str) -> str:
    """A base URL in its one spelling. Its errors never quote it, since it may hold a key."""
    try:
        parts = urlsplit(url.strip())
        usable = parts.scheme in ("http", "https") and parts.hostname and parts.port != 0
    except ValueError:
        usable = False
    if not usable or any(character.isspace() for character in url.strip()):
        raise InputError("The base URL should look like https://api.example.com/v1.")
    if "@" in parts.netloc or parts.query or parts.fragment:
        raise InputError(
            "The base URL is stored with each run, so it cannot hold a password or a `?` part."
            " Give the key on its own."
        )
    path = parts.path.rstrip("/").removesuffix("/chat/completions")
    return f"{parts.scheme}://{parts.netloc.lower()}{path}"


def read_extra_body(text: str, subject: str) -> dict[str, Json]:
    """The JSON object in a text, which may be blank."""
    value = parse_json(text, subject) if text.strip() else {}
    if not isinstance(value, dict):
        raise InputError(f'{subject} should be a JSON object, such as {{"temperature": 0}}.')
    return value


def _secret_names(value: Json) -> Iterator[object]:
    for key, name, item in named_parts(value):
        yield from _secret_names(item)
        if is_secret(name, item):
            yield name or key
