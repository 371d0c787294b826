"""A project and the cards of its graphs, known without importing any of its code."""

from __future__ import annotations

from dataclasses import dataclass, field, replace
from functools import cache
from pathlib import Path

from graphstep.common.phrases import suggestion
from graphstep.errors import LoadError, NotFoundError
from graphstep.project.bundle import GALLERY_FOLDER
from graphstep.project.manifest import IGNORED_KEYS, MANIFEST, Manifest, read_manifest
from graphstep.project.scan import scan
from graphstep.views import GraphCard

PROJECT_VARIABLE = "GRAPHSTEP_PROJECT"
"""The environment variable that names the project that the app was opened on."""


@dataclass(frozen=True)
class Project:
    """Some graphs, and what they need in order to run. Projects are equal if their keys are."""

    key: str
    """What its runs are stored under."""
    name: str = field(compare=False)
    cards: tuple[GraphCard, ...] = field(compare=False, repr=False)
    file: Path = field(compare=False)
    """Its langgraph.json, or its one Python file."""
    manifest: Manifest = field(compare=False, repr=False)
    python: str = field(default="", compare=False)
    """The interpreter that it is known to run on. If empty, one is looked for."""

    @property
    def is_bare(self) -> bool:
        """Whether it is one Python file. Any name in that may be opened, with a card or not."""
        return self.file.suffix == ".py"

    @property
    def notice(self) -> str:
        """A sentence that says which settings of its langgraph.json have no effect here, if any."""
        if not (ignored := self.manifest.ignored):
            return ""
        effects = "; ".join(f"`{key}` ({IGNORED_KEYS[key]})" for key in ignored)
        return f"Unlike LangGraph's server, graphstep ignores this in {MANIFEST}: {effects}."

    def card(self, graph_id: str) -> GraphCard:
        """The card of a graph. An unknown id raises `NotFoundError`, with the nearest names."""
        for card in self.cards:
            if card.id == graph_id:
                return card
        if self.is_bare and is_dotted_name(graph_id):
            return GraphCard(graph_id, graph_id)
        ids = [card.id for card in self.cards]
        hint = suggestion(graph_id, ids) if ids else ""
        raise NotFoundError(f"{self.name} has no graph called {graph_id!r}. {hint}".strip())

    def target(self, graph_id: str) -> str:
        """Where a graph is, as `file.py:name` or `package.module:name`."""
        card = self.card(graph_id)
        return f"{self.file}:{card.id}" if self.is_bare else self.manifest.targets[card.id]


def is_dotted_name(text: str) -> bool:
    """Whether it can name a graph in a module, as `graph` and `service.graph` can."""
    return all(part.isidentifier() for part in text.split("."))


@cache
def gallery() -> Project:
    """The graphs that come with graphstep."""
    return open_project(GALLERY_FOLDER)


def open_project(path: str | Path) -> Project:
    """Read a folder with a langgraph.json, that file, or a Python file. Raises `LoadError`."""
    file = _find(path)
    if file.suffix == ".py":
        return Project(str(file), file.name, scan(file), file, _surroundings(file))
    manifest, cards = read_manifest(file)
    if file == GALLERY_FOLDER / MANIFEST:
        # Its runs must still be found when graphstep has been installed somewhere else.
        return Project("gallery", "Gallery", cards, file, manifest)
    return Project(str(file), file.parent.name, cards, file, manifest)


def _find(path: str | Path) -> Path:
    try:
        found = Path(path).expanduser().resolve(strict=True)
    except (OSError, RuntimeError, ValueError):
        raise LoadError(f"There is no file or folder called {path}.") from None
    if found.is_dir():
        if not (found / MANIFEST).is_file():
            example = Path(
                path, min((file.name for file in found.glob("*.py")), default="agent.py")
            )
            raise LoadError(
                f"{found} has no {MANIFEST}. Add one, or name a Python file, such as {example}."
            )
        return found / MANIFEST
    if found.suffix not in (".py", ".json"):
        raise LoadError(f"{path} is not a project. Name a folder, a {MANIFEST} or a .py file.")
    return found


def _surroundings(file: Path) -> Manifest:
    """A file inside a LangGraph project needs that project's packages and environment."""
    for folder in file.parents:
        if (folder / MANIFEST).is_file():
            return replace(read_manifest(folder / MANIFEST)[0], targets={})
        if (folder / ".git").exists():
            break
    return Manifest(file.parent)
