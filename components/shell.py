"""What a browser loads before any script of ours has run: the page, and the files of `web/`."""

from __future__ import annotations

import hashlib
from pathlib import Path

from starlette.requests import Request
from starlette.responses import HTMLResponse, Response
from starlette.routing import BaseRoute, Route

from components.markup import render
from components.messages import attachments
from components.server import WEB, url
from components.stored_diagram import StoredDiagrams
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
    mermaid = url(mermaid_path())
    diagrams = StoredDiagrams(edition=web + mermaid)
    head = render("shell", web=web, base=url(""), mermaid=mermaid, stored_diagrams=diagrams.url)
    # The styles come last, so that they win over the rules that Streamlit adds to the head.
    page = index_page(head, f'<link rel="stylesheet" href="{web}/{_STYLES}">')

    async def serve_file(request: Request) -> Response:
        name = request.path_params["name"]
        if name not in files:
            return Response(status_code=404)
        kept = {"Cache-Control": "private, max-age=31536000, immutable"}
        return Response(files[name], headers=kept, media_type=_TYPES[Path(name).suffix])

    def serve_page(request: Request) -> Response:
        is_debugger = request.path_params.get("page") == "debugger"
        stored = diagrams.html(request.query_params) if is_debugger else ""
        whole = page.replace("</body>", f"{stored}</body>")
        return HTMLResponse(whole, headers={"Cache-Control": "no-cache"})

    return [
        Route(f"{web}/{{name}}", serve_file),
        Route(url(f"{attachments.PATH}/{{name}}"), attachments.serve),
        *diagrams.routes(),
        Route(url(""), serve_page),
        Route(url("{page}"), serve_page),
    ]


def _files() -> dict[str, bytes]:
    """The stylesheets come as one: each that arrives has the browser restyle the whole page."""
    styles = [*sorted(WEB.glob("*.css")), *sorted(WEB.glob("pages/*.css"))]
    others = [file for file in sorted(WEB.glob("*.*")) if file.suffix in _TYPES.keys() - {".css"}]
    files = {file.name: file.read_bytes() for file in others}
    return files | {_STYLES: b"".join(file.read_bytes() for file in styles)}
