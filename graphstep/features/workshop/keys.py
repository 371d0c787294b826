"""A workshop's secrets. They are in its database, so every app process on it has the same."""

from __future__ import annotations

import hashlib
import json
import re
import secrets
from collections.abc import Mapping, Sequence
from contextlib import closing, suppress
from dataclasses import asdict, dataclass, field, replace
from functools import cache
from urllib.parse import urlencode

from itsdangerous import BadSignature, Signer

from graphstep.errors import NotFoundError
from graphstep.features.workshop.visitors import Visitor
from graphstep.storage.database import Database, default_path
from graphstep.storage.documents import Documents

CODE_PARAMETER, TEACHER_PARAMETER = "code", "teacher"

_DOCUMENT = ("workshop", "keys")
# It is read off a screen from the back of a room, so it has no 0, O, 1, I or L.
_ALPHABET = "23456789ABCDEFGHJKMNPQRSTUVWXYZ"


def _new_code() -> str:
    return "-".join("".join(secrets.choice(_ALPHABET) for _ in range(4)) for _ in range(2))


@dataclass(frozen=True, repr=False)
class Keys:
    code: str = field(default_factory=_new_code)
    teacher: str = field(default_factory=lambda: secrets.token_hex(16))
    signing: str = field(default_factory=lambda: secrets.token_hex(32))
    retired: Sequence[str] = ()
    """Earlier signing keys, the latest first. Their tickets let nobody in, but tell who it is."""

    def __post_init__(self) -> None:
        object.__setattr__(self, "retired", tuple(self.retired))  # JSON gives a list.

    def is_code(self, typed: str) -> bool:
        """Whether a text is the join code, in either letter case, with or without its dash."""
        return _same(_bare(typed), _bare(self.code))

    def is_teachers(self, typed: str) -> bool:
        return _same(typed.strip(), self.teacher)

    def join_link(self, url: str, **query: str) -> str:
        """A link that lets anyone in, and leads to `url`: the workshop's, or any page's of it."""
        return f"{url}?{urlencode({**query, CODE_PARAMETER: self.code})}"

    def teachers_link(self, url: str) -> str:
        return f"{url}?{TEACHER_PARAMETER}={self.teacher}"

    @property
    def cookie(self) -> str:
        """The cookie's name. Browsers share cookies between ports, and so between workshops."""
        return f"graphstep_{self.derived('cookie')[:8]}"

    def derived(self, purpose: str) -> str:
        """A secret for another purpose, which gives none of these away."""
        return hashlib.blake2s(purpose.encode(), key=bytes.fromhex(self.signing)).hexdigest()

    def ticket(self, visitor: Visitor) -> str:
        return self._signer().sign(visitor.id).decode()

    def holder(self, ticket: str) -> Visitor | None:
        with suppress(BadSignature):
            return Visitor(self._signer().unsign(ticket.encode(errors="replace")).decode())
        return None

    def former_visitor(self, cookies: Mapping[str, str]) -> Visitor | None:
        """Who a browser was before the codes changed. Only the new link makes it the teacher."""
        return next((each for each in self.former_holders(cookies) if not each.is_teacher), None)

    def former_holders(self, cookies: Mapping[str, str]) -> list[Visitor]:
        """Whom a browser's tickets of earlier codes name, the latest first."""
        earlier = (replace(self, signing=signing) for signing in self.retired)
        holders = (each.holder(cookies.get(each.cookie, "")) for each in earlier)
        return [holder for holder in holders if holder]

    def _signer(self) -> Signer:
        return Signer(self.signing, digest_method=hashlib.sha256)


def stored_keys(database: Database, *, renew: bool = False) -> Keys:
    """The first app to ask makes them. With `renew`, no earlier link or ticket lets in."""
    documents = Documents(database)
    with database.transaction(alone=True):
        try:
            stored = Keys(**json.loads(documents.get(*_DOCUMENT)))
        except NotFoundError:
            made = Keys()
        else:
            if not renew:
                return stored
            made = Keys(retired=(stored.signing, *stored.retired))
        documents.put(*_DOCUMENT, json.dumps(asdict(made)))
        return made


@cache
def keys() -> Keys:
    """The workshop's keys, from this app's database."""
    with closing(Database(default_path())) as database:
        return stored_keys(database)


def _bare(code: str) -> str:
    return re.sub(r"[\W_]", "", code).upper()


def _same(typed: str, secret: str) -> bool:
    return secrets.compare_digest(typed.encode(errors="replace"), secret.encode())
