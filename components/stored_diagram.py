"""Each graph's diagram as it was last drawn, to show while a new worker is still importing.

The browser sends it after drawing (`web/stored_diagram.js`). It is only a cache: without it, the
Debugger page is empty for longer. A workshop has none, since its visitors could send anything.
"""

from __future__ import annotations

import hashlib
import json
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import asdict, dataclass
from pathlib import Path

import platformdirs
from anyio import to_thread
from markupsafe import Markup
from starlette.requests import Request
from starlette.responses import HTMLResponse, Response
from starlette.routing import BaseRoute, Route

from components.graph_picker import project_of
from components.markup import render
from components.server import url
from graphstep.common.files import replacing
from graphstep.common.sharing import is_shared
from graphstep.errors import InputError
from graphstep.worker.workspaces import app_database, client

_MAX_BYTES = 8_000_000
_FILES_KEPT = 100


@dataclass(frozen=True)
class _Diagram:
    text: str
    """The Mermaid text."""
    layout: str
    """Mermaid's SVG of that text, which spares the browser loading Mermaid."""
    picture: str
    """The diagram as it stood on the page."""
    style: str
    """The theme's colours and the diagram's width, which are unknown until Streamlit begins."""


class StoredDiagrams:
    """Those that were drawn with this `edition` of our scripts and Mermaid."""

    def __init__(self, edition: str) -> None:
        self._edition = edition

    @property
    def url(self) -> str:
        """Empty if none are stored."""
        return "" if is_shared() else url("stored-diagram")

    def routes(self) -> list[BaseRoute]:
        if not self.url:
            return []
        return [Route(self.url, self._serve), Route(self.url, self._store, methods=["PUT"])]

    def html(self, query: Mapping[str, str]) -> str:
        """What to add to the Debugger page of that address."""
        if not self.url:
            return ""
        try:
            diagram = _Diagram(**json.loads(self._file(query).read_bytes()))
        except (OSError, ValueError, TypeError):
            return ""
        is_starting = not client(project_of(query)).has_opened_a_graph
        picture = Markup(diagram.picture) if is_starting else ""
        return render("stored_diagram", diagram=diagram, picture=picture, graph=query["graph"])

    def _serve(self, request: Request) -> Response:
        return HTMLResponse(self.html(request.query_params), headers={"Cache-Control": "no-store"})

    async def _store(self, request: Request) -> Response:
        length = request.headers.get("content-length", "")
        if not request.query_params.get("graph") or not length.isdecimal():
            return Response(status_code=400)
        if int(length) > _MAX_BYTES:
            return Response(status_code=204)
        try:
            diagram = _Diagram(**await request.json())
        except (ValueError, TypeError, RecursionError):
            return Response(status_code=400)
        await to_thread.run_sync(_write, self._file(request.query_params), diagram)
        return Response(status_code=204)

    def _file(self, query: Mapping[str, str]) -> Path:
        key = [self._edition, app_database().name, project_of(query).key, query.get("graph", "")]
        name = hashlib.sha256(json.dumps(key).encode()).hexdigest()
        return platformdirs.user_cache_path("graphstep") / "diagrams" / f"{name}.json"


def _write(file: Path, diagram: _Diagram) -> None:
    with suppress(OSError, InputError):
        file.parent.mkdir(parents=True, exist_ok=True)
        with replacing(file) as new:
            new.write_text(json.dumps(asdict(diagram)), encoding="utf-8")
        by_age = sorted(file.parent.glob("*.json"), key=lambda each: each.stat().st_mtime)
        for old in by_age[:-_FILES_KEPT]:
            old.unlink()
