"""What the app uses of Streamlit's insides is there, and its absence is survived or explained."""

import dataclasses
import re
import socket
from pathlib import Path

import pytest
from streamlit import config
from streamlit.components.v2 import manifest_scanner
from streamlit.runtime import scriptrunner
from streamlit.testing.v1 import AppTest
from streamlit.web import cli
from streamlit.web.server.starlette import starlette_server

from components.server import WEB
from graphstep.server import streamlit_internals as internals
from graphstep.server.streamlit_internals import STATIC, StreamlitChangedError


@pytest.fixture(scope="module")
def frontend():
    return b"".join(file.read_bytes() for file in STATIC.glob("static/js/*.js"))


def test_a_script_run_is_told_from_any_other_thread():
    page = AppTest.from_string(
        "import streamlit as st\n"
        "from graphstep.server.streamlit_internals import is_in_script_run\n"
        "st.session_state.inside = is_in_script_run()"
    )
    assert page.run(timeout=60).session_state.inside is True
    assert not internals.is_in_script_run()


def test_a_script_run_says_whether_back_or_forward_caused_it():
    fields = dataclasses.fields(scriptrunner.ScriptRunContext)
    assert "is_history_navigation" in {field.name for field in fields}


def test_without_the_script_run_history_is_ignored_and_nobody_is_guessed_at(monkeypatch):
    monkeypatch.delattr(scriptrunner, "get_script_run_ctx")
    assert internals.is_history_navigation() is False
    with pytest.raises(StreamlitChangedError, match=r"get_script_run_ctx.*Install graphstep again"):
        internals.is_in_script_run()


def test_the_page_gets_our_head_and_mermaid_is_found():
    page = internals.index_page("<title>Ours</title>", "<link ours>")
    assert "<title>Ours</title>" in page
    assert "<link ours></body>" in page
    assert "favicon" not in page
    assert (STATIC / internals.mermaid_path()).is_file()


@pytest.mark.parametrize(
    ("bundle", "page", "named"),
    [
        ("diagrams.1.js", "<title>Streamlit</title></body>", "Mermaid bundle"),
        ("mermaid.core.1.js", "<title>Other</title></body>", "index.html"),
    ],
)
def test_a_changed_file_is_named_at_launch(monkeypatch, tmp_path, bundle, page, named):
    (tmp_path / "static/js").mkdir(parents=True)
    (tmp_path / "static/js" / bundle).touch()
    (tmp_path / "index.html").write_text(page)
    monkeypatch.setattr(internals, "STATIC", tmp_path)
    with pytest.raises(StreamlitChangedError, match=named):
        internals.check()


def test_a_missing_command_is_named_at_launch(monkeypatch):
    monkeypatch.delattr(cli, "main")
    with pytest.raises(StreamlitChangedError, match=r"streamlit\.web\.cli\.main"):
        internals.check()


def test_the_app_does_not_start_if_the_users_settings_cannot_be_shut_out(monkeypatch):
    monkeypatch.delattr(config, "get_config_files")
    with pytest.raises(StreamlitChangedError, match="get_config_files"):
        internals.read_settings_only_from(Path("ours"))


def test_the_search_for_components_is_skipped_where_there_is_one(monkeypatch):
    name, theirs = "scan_component_manifests", manifest_scanner.scan_component_manifests
    monkeypatch.setattr(manifest_scanner, name, theirs)  # so that it is put back
    internals.skip_component_search()
    assert manifest_scanner.scan_component_manifests is not theirs
    monkeypatch.delattr(manifest_scanner, name)
    internals.skip_component_search()
    assert not hasattr(manifest_scanner, name)


def test_the_servers_connections_do_not_hold_small_replies_back(monkeypatch):
    def holds_back():
        listening, _ = starlette_server._bind_server_socket("127.0.0.1", "127.0.0.1", 0, 1)
        with listening, socket.create_connection(listening.getsockname()):
            listening.settimeout(10)
            with listening.accept()[0] as accepted:
                return not accepted.getsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY)

    monkeypatch.setattr(starlette_server, "_bind_socket", starlette_server._bind_socket)
    assert holds_back()
    internals.send_without_delay()
    assert not holds_back()


def test_every_name_that_our_styles_and_shell_use_is_in_streamlits_frontend(frontend):
    styles = "".join(file.read_text(encoding="utf-8") for file in WEB.rglob("*.css"))
    names = set(re.findall(r"""[."](st[A-Z]\w+)""", styles))
    assert "stHeader" in names
    names |= {"__streamlit", "BACKEND_BASE_URL", "HOST_CONFIG"}
    assert {name for name in names if name.encode() not in frontend} == set()
