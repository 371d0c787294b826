"""The other program: plain LangGraph with its stock savers."""

import copy
from contextlib import ExitStack

from langgraph.checkpoint.postgres import PostgresSaver
from langgraph.checkpoint.sqlite import SqliteSaver

from graphstep.common.locations import locate
from graphstep.features.threads import states
from graphstep.features.threads.listing import thread_page
from graphstep.features.threads.overview import overview
from graphstep.features.threads.source import read
from graphstep.features.threads.thread import Thread
from graphstep.features.threads.views import Search


def on(thread, **more):
    return {"configurable": {"thread_id": thread, **more}}


class Reader:
    """What we see of a database."""

    def __init__(self, address):
        self.address = str(address)

    @property
    def db(self):
        return locate(self.address)

    def page(self, after=None, size=25, **search):
        return read(self.db, lambda tables: thread_page(tables, Search(**search), after, size))

    def ids(self, **search):
        return [card.id for card in self.page(**search).cards]

    def view(self, thread="t", at=None, head=None):
        return read(self.db, lambda tables: overview(Thread(tables, thread), at, head))

    def look(self, function, at=None, *arguments, thread="t"):
        def work(tables):
            found = Thread(tables, thread)
            return function(found, found.point(at), *arguments)

        return read(self.db, work)

    def values(self, at=None, thread="t"):
        return self.look(states.values_at, at, thread=thread)


class Owner(Reader, ExitStack):
    def __init__(self, address):
        Reader.__init__(self, address)
        ExitStack.__init__(self)
        self.is_postgres = "://" in address
        kind = PostgresSaver if self.is_postgres else SqliteSaver
        self.saver = self.enter_context(kind.from_conn_string(address))
        self.saver.setup()

    def attach(self, graph):
        attached = copy.copy(graph)
        attached.checkpointer = self.saver
        return attached

    def run(self, graph, given, thread="t", **options):
        return self.attach(graph).invoke(given, on(thread), **options)

    def sql(self, query, *parameters):
        self.saver.conn.execute(query.replace("?", "%s") if self.is_postgres else query, parameters)
        self.saver.conn.commit()
