"""Layers that add tools, choose among them, or stand in for them."""

from __future__ import annotations

from typing import Annotated, Literal

from pydantic import Field

from graphstep.features.codegen.catalogue.layer import HELPER_MODEL, Layer
from graphstep.features.codegen.forms import Line, Positive, ToolNames, setting
from graphstep.features.codegen.python import Call


class ToolSelector(Layer):
    """Has a second model pick the tools that the main model is offered."""

    class_name = "LLMToolSelectorMiddleware"
    title = "LLMToolSelector"
    gist = "at most {max_tools}"
    names_real_tools = "always_include"

    kind: str = "tool_selector"
    max_tools: Positive | None = setting(2, "At most", blank="no limit")
    always_include: ToolNames = setting([], "Always offer")

    def code(self) -> Call:
        always = self.always_include or None
        return self.call(model=HELPER_MODEL, max_tools=self.max_tools, always_include=always)


class ToolSearch(Layer):
    """Keeps tools out of the prompt until the model searches for them."""

    class_name = "ToolSearchMiddleware"
    title = "ToolSearch"
    gist = "{searchable_tools}"
    names_real_tools = "searchable_tools"

    kind: str = "tool_search"
    searchable_tools: ToolNames = setting([], "Hide until found", blank="none")
    loading: Literal["bind", "dispatch"] = setting(
        "bind", "A tool that is found", "Is bound to the model, or called through one other tool."
    )

    def code(self) -> Call:
        return self.call(searchable_tools=self.searchable_tools or None, loading=self.loading)


class ProviderToolSearch(Layer):
    """Leaves the search for tools to the model's provider."""

    class_name = "ProviderToolSearchMiddleware"
    title = "ProviderToolSearch"
    names_real_tools = "searchable_tools"
    needs = "Needs an Anthropic or OpenAI model. With any other, deferring a tool fails the run."

    kind: str = "provider_tool_search"
    searchable_tools: ToolNames = setting([], "Defer", blank="none")

    @property
    def needs_provider(self) -> bool:
        return bool(self.searchable_tools)

    def code(self) -> Call:
        return self.call(searchable_tools=self.searchable_tools or None)


class ToolEmulator(Layer):
    """Has a second model make up a tool's result, and never runs the tool."""

    class_name = "LLMToolEmulator"
    title = "LLMToolEmulator"

    kind: str = "tool_emulator"
    tools: ToolNames = setting([], "Emulate", blank="all tools")

    def code(self) -> Call:
        # Left to itself, it would pick a paid model.
        return self.call(tools=self.tools or None, model=HELPER_MODEL)


class ShellTool(Layer):
    """Gives the model a real shell."""

    class_name = "ShellToolMiddleware"
    title = "ShellTool"
    needs = "Needs bash."
    risk = "The model can run any command on this computer, as you. Its folder is no sandbox."

    kind: str = "shell"
    workspace_root: Line | None = setting(None, "Folder", widget="code", blank="a temporary one")


class FileSearch(Layer):
    """Lets the model list and search the real files under one folder."""

    class_name = "FilesystemFileSearchMiddleware"
    title = "FilesystemFileSearch"
    gist = "{root_path}"
    risk = "The model can read every file under the folder, and what it reads goes into the run."
    fresh = ({"root_path": "."},)

    kind: str = "file_search"
    root_path: Line = setting(
        ..., "Folder", "Give it in full: `.` is the gallery's folder.", widget="code"
    )
    max_file_size_mb: Annotated[int, Field(ge=1, le=1000)] = setting(10, "Largest file, in MB")


KINDS = (ToolSelector, ToolSearch, ProviderToolSearch, ToolEmulator, ShellTool, FileSearch)
