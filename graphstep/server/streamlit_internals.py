"""All that graphstep uses of Streamlit beyond its public API.

Where something is gone, there is a fallback, or an error that says what to install. Two more such
uses must be in the browser: `templates/shell.html` tells Streamlit where its server is, and the
stylesheets name its elements. `tests/components/test_streamlit_internals.py` checks them all.
"""

from __future__ import annotations

import re
import socket
from collections.abc import Sequence
from contextlib import suppress
from importlib import import_module
from pathlib import Path
from typing import Any

import streamlit

from graphstep.errors import GraphstepError

STATIC = Path(streamlit.__file__).parent / "static"


class StreamlitChangedError(GraphstepError):
    """The installed Streamlit lacks something that the app cannot do without."""

    def __init__(self, missing: str) -> None:
        super().__init__(
            f"graphstep needs {missing}, which Streamlit {streamlit.__version__} does not have."
            " Install graphstep again, to get the version of Streamlit that it works with."
        )


def _private(module: str, name: str) -> Any:
    try:
        return getattr(import_module(module), name)
    except (ImportError, AttributeError):
        raise StreamlitChangedError(f"`{module}.{name}`") from None


def _replace(module: str, name: str, replacement: object) -> None:
    _private(module, name)  # Setting a name that is gone would do nothing, and say nothing.
    setattr(import_module(module), name, replacement)


def _script_run() -> object:
    return _private("streamlit.runtime.scriptrunner", "get_script_run_ctx")(suppress_warning=True)


def is_in_script_run() -> bool:
    """Whether Streamlit is running a page on this thread."""
    return _script_run() is not None


def is_history_navigation() -> bool:
    """Whether Back or Forward caused this rerun. If Streamlit does not tell, they are ignored."""
    try:
        return bool(getattr(_script_run(), "is_history_navigation", False))
    except StreamlitChangedError:
        return False


def mermaid_path() -> str:
    """The path at which Streamlit serves its Mermaid, whose name changes with each release."""
    for file in STATIC.glob("static/js/mermaid.core.*.js"):
        return file.relative_to(STATIC).as_posix()
    raise StreamlitChangedError("the Mermaid bundle `mermaid.core.*.js` to draw its diagrams")


def index_page(head: str, end_of_body: str) -> str:
    """Streamlit's own page, with `head` in place of its title and icon."""
    file, title = STATIC / "index.html", "<title>Streamlit</title>"
    page = file.read_text(encoding="utf-8") if file.exists() else ""
    if title not in page or "</body>" not in page:
        raise StreamlitChangedError(f"an `index.html` with `{title}` to add its scripts to")
    page = re.sub(r'<link rel="shortcut icon".*?>', "", page)
    return page.replace(title, head).replace("</body>", f"{end_of_body}</body>")


def read_settings_only_from(folder: Path) -> None:
    """Have Streamlit ignore the user's own settings files. It has no switch for that."""
    _replace("streamlit.config", "get_config_files", lambda file_name: [str(folder / file_name)])


def skip_component_search() -> None:
    """Spare the start a reading of every package's metadata. Without this it is only slower."""
    with suppress(StreamlitChangedError):
        scanner = "streamlit.components.v2.manifest_scanner"
        _replace(scanner, "scan_component_manifests", lambda max_workers=None: [])


def send_without_delay() -> None:
    """Spare one reply in five a wait of 40 ms. Without this it is only slower.

    asyncio turns Nagle's algorithm off only on a socket that names its protocol, and Streamlit's
    names none. A connection inherits the option from the socket that accepts it.
    """
    with suppress(StreamlitChangedError):
        server = "streamlit.web.server.starlette.starlette_server"
        bind = _private(server, "_bind_socket")

        def bind_without_delay(*args: Any, **kwargs: Any) -> socket.socket:
            listening: socket.socket = bind(*args, **kwargs)
            listening.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            return listening

        _replace(server, "_bind_socket", bind_without_delay)


def check() -> None:
    """Raise now, in the terminal, what would otherwise stop the server or every page."""
    _private("streamlit.web.cli", "main")
    mermaid_path()
    index_page("", "")


def run(script: Path, flags: Sequence[str]) -> None:
    """Do `streamlit run` in this process."""
    command = _private("streamlit.web.cli", "main")
    command(["run", str(script), *flags], "streamlit", standalone_mode=False)
