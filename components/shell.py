"""What a browser loads before any script of ours has run: the page, and the files of `web/`."""

from __future__ import annotations

import hashlib
from pathlib import Path

from starlette.requests import Request
from starlette.responses import Response
from starlette.routing import BaseRoute, Route

from components.markup import render
from components.messages import attachments
from components.server import WEB, url
from graphstep.server.streamlit_internals import index_page, mermaid_path

_STYLES = "all.css"
_TYPES = {
    ".css": "text/css",
    ".html": "text/html",
    ".js": "text/javascript",
    ".svg": "image/svg+xml",
}


def routes() -> list[BaseRoute]:
    files = _files()
    # The address follows the contents, so a browser may keep them for ever.
    web = url(f"web/{hashlib.sha256(b''.join(files.values())).hexdigest()[:12]}")
    page = _page(web)

    async def serve_file(request: Request) -> Response:
        name = request.path_params["name"]
        if name not in files:
            return Response(status_code=404)
        kept = {"Cache-Control": "private, max-age=31536000, immutable"}
        return Response(files[name], headers=kept, media_type=_TYPES[Path(name).suffix])

    async def serve_page(_: Request) -> Response:
        return Response(page, headers={"Cache-Control": "no-cache"}, media_type="text/html")

    return [
        Route(f"{web}/{{name}}", serve_file),
        Route(url(f"{attachments.PATH}/{{name}}"), attachments.serve),
        Route(url(""), serve_page),
        Route(url("{page}"), serve_page),
    ]


def _files() -> dict[str, bytes]:
    """The stylesheets come as one: each that arrives has the browser restyle the whole page."""
    styles = [*sorted(WEB.glob("*.css")), *sorted(WEB.glob("pages/*.css"))]
    others = [file for file in sorted(WEB.glob("*.*")) if file.suffix in _TYPES.keys() - {".css"}]
    files = {file.name: file.read_bytes() for file in others}
    return files | {_STYLES: b"".join(file.read_bytes() for file in styles)}


def _page(web: str) -> str:
    """Streamlit's page, with our name, scripts and styles."""
    head = render("shell", web=web, base=url(""), mermaid=url(mermaid_path()))
    # The styles come last, so that they win over the rules that Streamlit adds to the head.
    return index_page(head, f'<link rel="stylesheet" href="{web}/{_STYLES}">')
