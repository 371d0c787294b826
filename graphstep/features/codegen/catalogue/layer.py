"""What every kind of layer has: typed settings, and the line of Python that they make."""

from __future__ import annotations

import inspect
from collections.abc import Mapping
from importlib import import_module
from typing import Any, ClassVar

from graphstep.features.codegen import snippets
from graphstep.features.codegen.forms import Part, form
from graphstep.features.codegen.python import Call, Name
from graphstep.features.codegen.views import Kind

LIBRARY = "langchain.agents.middleware"

# The parameters of `build` that a layer may ask for.
MODEL = Name("model")
HELPER_MODEL = Name("helper_model")
FALLBACK_MODEL = Name("fallback_model")
CLASSIFIER = Name("classifier")


class Layer(Part):
    """A subclass's docstring is its summary in the catalogue, and its fields are its form."""

    class_name: ClassVar[str]
    title: ClassVar[str]
    snippet: ClassVar[str] = ""
    """The module of `snippets` that defines the class, if LangChain does not."""
    helpers: ClassVar[tuple[str, ...]] = ()
    """Other modules of `snippets` that its source needs."""
    fresh: ClassVar[tuple[Mapping[str, Any], ...]] = ({},)
    """Settings for the first layer of this kind, and for each further one if there may be more."""
    named_by: ClassVar[str] = ""
    """The setting that tells layers of this kind apart."""
    gist: ClassVar[str] = ""
    names_real_tools: ClassVar[str] = ""
    """A setting that LangChain refuses, once running, if it names a tool that the agent lacks."""
    needs: ClassVar[str] = ""
    risk: ClassVar[str] = ""

    kind: str
    on: bool = True

    @property
    def name(self) -> str:
        """What LangChain calls it, in node names too."""
        label = getattr(self, self.named_by) if self.named_by else None
        return f"{self.class_name}[{label}]" if label else self.class_name

    @property
    def needs_provider(self) -> bool:
        """Whether, as it is set, it fails every run on the offline model."""
        return False

    def code(self) -> Call:
        """The call that makes this layer. By default, each setting is a keyword argument."""
        return self.call(**self.settings())

    def settings(self, *without: str) -> dict[str, Any]:
        return self.model_dump(exclude={"kind", "on", *without})

    def call(self, *args: object, **kwargs: object) -> Call:
        """The class called with these arguments, less those that it has by default."""
        home = f"{snippets.__name__}.{self.snippet}" if self.snippet else LIBRARY
        known = inspect.signature(getattr(import_module(home), self.class_name).__init__).parameters
        given = {key: value for key, value in kwargs.items() if value != known[key].default}
        return Call(Name(self.class_name, None if self.snippet else LIBRARY), args, given)

    @classmethod
    def describe(cls, group: str) -> Kind:
        kind, settings = cls.model_fields["kind"].default, form(cls)
        base = {"kind": kind, "on": True} | {each.name: each.default for each in settings}
        summary = " ".join((cls.__doc__ or "").split())
        fresh = tuple({**base, **each} for each in cls.fresh)
        facts = {name: getattr(cls, name) for name in ("named_by", "gist", "needs", "risk")}
        return Kind(kind, cls.title, group, summary, cls.class_name, settings, fresh, **facts)
