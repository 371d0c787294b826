"""The worker's half of `Drafts`."""

from __future__ import annotations

import json
import secrets
import threading
import time
from collections import Counter
from contextlib import suppress

from graphstep.common.sharing import is_shared
from graphstep.errors import NotFoundError
from graphstep.features.builder import trust
from graphstep.features.builder.checks import flaws, require_finished
from graphstep.features.builder.export import export_draft
from graphstep.features.builder.loading import DRAFTS
from graphstep.features.builder.model import KINDS, Draft, read_draft
from graphstep.features.builder.outline import outline
from graphstep.features.builder.source import source
from graphstep.features.builder.views import CheckedDraft, Palette, Risk, Saved
from graphstep.features.codegen.export import zipped
from graphstep.features.codegen.files import slug
from graphstep.features.codegen.stack import DEMO_TOOLS
from graphstep.features.codegen.versions import digest
from graphstep.storage.documents import Documents
from graphstep.views import GraphView, Json
from graphstep.worker.host import Host

_SAVED = "saved draft"
_TITLE = "title of a draft"
_NODES_NAMED = 3


class DraftService:
    def __init__(self, host: Host) -> None:
        self._host = host
        self._documents = Documents(host.database)
        self._saving = threading.Lock()
        self._details: dict[tuple[str, float], str] = {}

    def offer(self) -> Palette:
        kinds = {name: kind.__doc__ or "" for name, kind in KINDS.items()}
        if is_shared():
            del kinds["python"]
        return Palette(kinds, {name: tool.description for name, tool in DEMO_TOOLS.items()})

    def read(self, draft: Json, subject: str = "The draft") -> CheckedDraft:
        return _checked(read_draft(draft, subject))

    def risks(self, draft: Json) -> tuple[Risk, ...]:
        return () if is_shared() else trust.risks(read_draft(draft))

    def save(self, draft: Json, over: Saved | None, *, accept: bool) -> tuple[CheckedDraft, Saved]:
        checked = read_draft(draft, "That change")
        if accept:
            trust.accept(trust.risks(checked))
        view, text, key = _checked(checked), DRAFTS.as_text(checked), secrets.token_hex(5)
        with self._saving:
            with suppress(NotFoundError):
                if over and digest(self._documents.get(_SAVED, over.key)) == over.digest:
                    key = over.key
            self._documents.put(_TITLE, key, checked.title)
            self._documents.put(_SAVED, key, text)
        return view, Saved(key, digest(text))

    def saved(self) -> dict[str, str]:
        with self._saving:
            query = (
                "SELECT name, text, updated FROM graphstep_documents WHERE kind = ?"
                " ORDER BY updated DESC"
            )
            rows = list(self._host.database.rows(query, [self._documents.stored_as(_TITLE)]))
            shared = Counter(title for _, title, _ in rows)
            self._details = {
                (key, updated): self._details.get((key, updated)) or self._detail(key, updated)
                for key, title, updated in rows
                if shared[title] > 1
            }
            labels = {
                key: " · ".join(filter(None, [title, self._details.get((key, updated))]))
                for key, title, updated in rows
            }
        same = Counter(labels.values())
        return {key: f"{text} · {key}" if same[text] > 1 else text for key, text in labels.items()}

    def _detail(self, key: str, updated: float) -> str:
        names = []
        with suppress(NotFoundError, ValueError):  # One that is damaged can still be deleted.
            nodes = json.loads(self._documents.get(_SAVED, key)).get("nodes", ())
            names = [node["name"] for node in nodes]
        more = f" and {len(names) - _NODES_NAMED} more" if names[_NODES_NAMED:] else ""
        when = time.strftime("%b %d, %H:%M", time.localtime(updated))
        return f"{when} · {', '.join(names[:_NODES_NAMED]) or 'no nodes'}{more}"

    def open(self, key: str) -> tuple[CheckedDraft, Saved]:
        text = self._documents.get(_SAVED, key)
        return self.read(json.loads(text)), Saved(key, digest(text))

    def delete(self, key: str) -> None:
        with self._saving:
            self._documents.delete(_SAVED, key)
            self._documents.delete(_TITLE, key)

    def graph(self, draft: Json) -> GraphView:
        checked = read_draft(draft)
        require_finished(checked)
        return self._host.graph(DRAFTS.keep(self._host.database, checked))

    def version(self, graph_id: str) -> CheckedDraft:
        return _checked(DRAFTS.kept(self._host.database, graph_id))

    def source(self, draft: Json) -> str:
        return source(read_draft(draft))[0]

    def file(self, draft: Json) -> Json:
        return read_draft(draft).document()

    def export(self, draft: Json, *, server: bool) -> bytes:
        checked = read_draft(draft)
        return zipped(export_draft(checked, server=server), slug(checked.title))


def _checked(draft: Draft) -> CheckedDraft:
    waiting = () if is_shared() else trust.unaccepted(draft)
    return CheckedDraft(draft.model_dump(), outline(draft), flaws(draft), waiting)
