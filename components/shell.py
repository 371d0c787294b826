"""What a browser loads before any script of ours has run: the page, and the files of `web/`."""

from __future__ import annotations

import hashlib
import re
from pathlib import Path

import streamlit as st
from starlette.requests import Request
from starlette.responses import Response
from starlette.routing import BaseRoute, Route

from components.markup import render
from components.server import WEB, url

_STREAMLIT = Path(st.__file__).parent / "static"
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
    """Streamlit's own, with our name, scripts and styles."""
    # The name of Streamlit's Mermaid changes with each release.
    mermaid = next(_STREAMLIT.glob("static/js/mermaid.core.*.js")).relative_to(_STREAMLIT)
    head = render("shell", web=web, base=url(""), mermaid=url(mermaid.as_posix()))
    page = (_STREAMLIT / "index.html").read_text(encoding="utf-8")
    page = re.sub(r'<link rel="shortcut icon".*?>', "", page)
    page = page.replace("<title>Streamlit</title>", head)
    # Last, so that ours win over the rules that Streamlit adds to the head as it goes.
    return page.replace("</body>", f'<link rel="stylesheet" href="{web}/{_STYLES}"></body>')
