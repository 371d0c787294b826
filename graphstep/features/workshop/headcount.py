"""Who has reached which stop of which lesson. It is in the database, for every app process."""

from __future__ import annotations

import json
from collections import defaultdict
from contextlib import suppress

from graphstep.errors import NotFoundError
from graphstep.features.lessons.format import Lesson, read_lessons
from graphstep.features.workshop.api import Headcount, StopCount
from graphstep.features.workshop.visitors import Visitor
from graphstep.project.project import Project
from graphstep.storage.database import Database
from graphstep.storage.documents import Documents

_Way = list[bool | None]
"""For each stop that a visitor has reached, whether their first prediction was right."""


class Register:
    """The attendance, as one document for each visitor and lesson. A repeat changes nothing."""

    def __init__(self, shared: Database, project: Project) -> None:
        self._database = shared
        self._documents = Documents(shared)
        self._project = project
        self._kind = f"lesson progress in {project.key}"

    def note(self, visitor: Visitor, number: int, stop: int, right: bool | None) -> None:
        lessons = read_lessons(self._project)
        if not (0 <= number < len(lessons) and 0 <= stop < len(lessons[number].stops)):
            raise NotFoundError("The lessons have changed. Leave this one, and begin it again.")
        name = f"{visitor.id} {_name(lessons[number])}"
        with self._database.transaction(alone=True):
            way: _Way = []
            with suppress(NotFoundError):
                way = json.loads(self._documents.get(self._kind, name))
            way += [None] * (stop + 1 - len(way))
            way[stop] = right if way[stop] is None else way[stop]
            self._documents.put(self._kind, name, json.dumps(way))

    def headcounts(self) -> tuple[Headcount, ...]:
        query = "SELECT name, text FROM graphstep_documents WHERE kind = ?"
        ways: defaultdict[str, list[_Way]] = defaultdict(list)
        for name, text in self._database.rows(query, [self._kind]):
            ways[name.partition(" ")[2]].append(json.loads(text))
        begun = [lesson for lesson in read_lessons(self._project) if _name(lesson) in ways]
        counts = (_count(lesson, ways[_name(lesson)]) for lesson in reversed(begun))
        return tuple(sorted(counts, key=lambda count: -count.under_way))

    def clear(self) -> None:
        self._database.change("DELETE FROM graphstep_documents WHERE kind = ?", [self._kind])


def _name(lesson: Lesson) -> str:
    """A lesson's key, which stays when another lesson is put before it."""
    return json.dumps([lesson.graph, lesson.title])


def _count(lesson: Lesson, ways: list[_Way]) -> Headcount:
    stops = []
    for number, stop in enumerate(lesson.stops):
        marks = [way[number] for way in ways if number < len(way)]
        answered = len(marks) - marks.count(None)
        stops.append(StopCount(stop.ask, len(marks), answered, marks.count(True)))
    return Headcount(lesson.graph, lesson.title, tuple(stops))
