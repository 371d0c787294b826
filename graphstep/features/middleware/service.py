"""The worker's half of `Layers`.

Checks and the explorer import LangChain's middleware, which is slow, so they are imported
only for a graph that has an agent.
"""

from __future__ import annotations

import secrets
from collections.abc import Callable
from contextlib import ExitStack
from dataclasses import replace
from functools import partial
from itertools import islice
from typing import TYPE_CHECKING

from graphstep.common.findings import HOOKS, Check, Reorder, Scenario
from graphstep.common.layer_views import Action, Passage, Point
from graphstep.common.phrases import short_name
from graphstep.common.secrets import scrubbed_logger
from graphstep.engine.layers import forking
from graphstep.engine.layers.passages import Passages
from graphstep.engine.layers.walk import LayerStop
from graphstep.errors import GraphstepError, InputError, NotFoundError, RunStateError
from graphstep.features.middleware.agents import agent_in, agents_in
from graphstep.features.middleware.answers import Answers
from graphstep.features.middleware.operations import checks_of, planned
from graphstep.features.middleware.past_scenario import scenario_of
from graphstep.features.middleware.variants import variant_id, variant_of
from graphstep.features.middleware.views import AgentView, Estimate, Exploration, Listing
from graphstep.models.providers.choice import ModelChoice
from graphstep.models.providers.running import RunModel, using_model
from graphstep.structure.source import hook_source
from graphstep.views import Json, RunView, Source
from graphstep.worker.api import Command
from graphstep.worker.host import Host
from graphstep.worker.jobs import Job, Jobs

if TYPE_CHECKING:
    from graphstep.features.middleware.explorer import Explorer

_KEPT_EXPLORATIONS = 32
_MOST_PASSAGES = 40
_PLAY_SECONDS = 3.0
_REPLAY_SECONDS = 1.0

_log = scrubbed_logger(__name__)


class _Exploring(Job):
    """An explorer at work, with what it takes to record one of its orders as a run."""

    def __init__(
        self,
        explorer: Explorer,
        work: Callable[[], object],
        graph_id: str,
        agent: str,
        scenario: Scenario,
    ) -> None:
        super().__init__(work)
        self.explorer = explorer
        self.graph_id, self.agent, self.scenario = graph_id, agent, scenario


class LayerService:
    def __init__(self, host: Host) -> None:
        self._host = host
        self._jobs = Jobs[_Exploring]()

    @property
    def at_work(self) -> int:
        return self._jobs.at_work

    def agents(self, graph_id: str) -> tuple[AgentView, ...]:
        return tuple(agent.view() for agent in agents_in(self._host.compiled(graph_id)))

    def checks(self, graph_id: str) -> tuple[Check, ...]:
        return tuple(checks_of(self._host.compiled(graph_id)))

    def listing(self, graph_id: str, agent: str | None = None) -> Listing:
        from graphstep.features.middleware.listing import listing

        variant = variant_of(graph_id).about(agent)
        return listing(agent_in(self._host.compiled(variant.base), variant.agent), variant.edits)

    def refit(self, graph_id: str) -> str:
        from graphstep.features.middleware.editing import refitted

        variant = variant_of(graph_id)
        graph = self._host.compiled(variant.base)
        try:
            agent = agent_in(graph, variant.agent)
        except (InputError, NotFoundError):  # The file no longer has that agent.
            return variant.base
        return replace(variant, edits=refitted(agent.layers, variant.edits)).id

    def play(self, graph_id: str, scenario: Scenario, agent: str | None = None) -> str:
        variant = variant_of(graph_id).about(agent)
        # A check's scenario is a conversation, which the graph round its agent may not take.
        variant = replace(variant, alone=bool(variant.agent))
        return self._play(variant_id(variant.id, faults=scenario.faults or None), scenario)

    def rerun(self, run_id: str, graph_id: str, model: ModelChoice | None = None) -> str:
        with self._host.using(run_id) as run:
            ran, scenario = variant_of(run.reader.resources.name), scenario_of(run)
        variant = replace(variant_of(graph_id).about(ran.agent), faults=ran.faults, alone=ran.alone)
        return self._play(variant.id, scenario, model)

    def estimate(self, graph_id: str, agent: str | None = None) -> Estimate:
        with ExitStack() as resources:
            return planned(self._host.loader, resources, graph_id, agent)[0].estimate()

    def explore(
        self,
        graph_id: str,
        scenario: Scenario,
        agent: str | None = None,
        *,
        swaps: bool = False,
        confirmed: bool = False,
    ) -> Exploration:
        from graphstep.features.middleware.explorer import Explorer

        if scenario.faults:
            graph_id = variant_id(graph_id, faults=scenario.faults, agent=agent)
        with ExitStack() as resources:
            plan, ready = planned(self._host.loader, resources, graph_id, agent, scenario)
            explorer = Explorer(plan, replace(ready, faults=()), swaps, secrets.token_hex(8))
            if plan.real and not confirmed:
                raise InputError(f"{plan.estimate().text} Confirm that to go on.")
            offline = RunModel(None, self._host.models.environment)
            work = partial(_explore, explorer, resources.pop_all(), offline)
        job = _Exploring(explorer, work, graph_id, plan.agent.place, scenario)
        self._jobs.start(explorer.view().id, job)
        for old_id, old in self._jobs.items()[:-_KEPT_EXPLORATIONS]:
            self._jobs.forget(old_id)
            old.explorer.cancel()
        return explorer.view()

    def exploration(self, exploration_id: str, wait: float = 0.0) -> Exploration:
        job = self._job(exploration_id)
        job.wait(wait)
        return job.explorer.view()

    def cancel(self, exploration_id: str) -> Exploration:
        explorer = self._job(exploration_id).explorer
        explorer.cancel()
        return explorer.view()

    def record(self, exploration_id: str, order: tuple[str, ...]) -> str:
        job = self._job(exploration_id)
        graph_id = variant_id(job.graph_id, [Reorder(tuple(order))], agent=job.agent)
        run_id = self._play(graph_id, job.scenario)
        self._host.rename(run_id, " → ".join(map(short_name, order)) or "No layers")
        return run_id

    def passage(
        self, run_id: str, at: int | None = None, number: int | None = None, step: int | None = None
    ) -> Passage | None:
        with self._host.using(run_id) as run:
            snapshots = run.reader.history.snapshots
            if at is not None and not 0 <= at < len(snapshots):
                raise NotFoundError(f"This run has no snapshot {at}.")
            passages, until = Passages(run.reader), None if at is None else snapshots[at].seq
            return passages.latest(step or until) if number is None else passages.numbered(number)

    def passages(self, run_id: str) -> tuple[Passage, ...]:
        with self._host.using(run_id) as run:
            return tuple(islice(Passages(run.reader), _MOST_PASSAGES))

    def layer_source(self, run_id: str, place: str, layer: str, hook: str) -> Source | None:
        with self._host.using(run_id) as run:
            resources = run.reader.resources
            with run.reader:
                stop = run.reader.stop()
        if hook not in HOOKS:
            raise NotFoundError(f"A layer has no hook called `{hook}`.")
        # An agent that a node makes as it runs can be seen only from inside.
        known = list(stop.layers) if isinstance(stop, LayerStop) else []
        if not (stop and stop.where.task.rpartition("/")[0] == place and known):
            agents = sorted(agents_in(resources.graph), key=lambda a: not a.place.startswith(place))
            known = [each for agent in agents for each in agent.layers]
        found = next((each for each in known if each.name == layer), None)
        return hook_source(found, hook, is_async=resources.is_async) if found else None

    def change_here(self, run_id: str, point: Point, action: Action, value: Json = None) -> RunView:
        with self._host.using(run_id) as run:
            with run.reader:
                stop = run.reader.stop()
                if not isinstance(stop, LayerStop) or stop.point != tuple(point):
                    raise RunStateError("The run has moved on, so that change was not made.")
                inside = forking.changed_at(run.reader, action, value)
            fork = self._host.adopt(run.fork_inside(inside))
        return self._replayed(fork)

    def debug_from(self, run_id: str, number: int, row: int) -> RunView:
        with self._host.using(run_id) as run:
            passage = Passages(run.reader).numbered(number)
            inside = forking.again_at(passage, row, run.reader.history)
            fork = self._host.adopt(run.fork_inside(inside))
        return self._replayed(fork)

    def _replayed(self, fork: RunView) -> RunView:
        return self._host.command(fork.card.id, Command("replay_inside"), _REPLAY_SECONDS)

    def _play(self, graph_id: str, scenario: Scenario, model: ModelChoice | None = None) -> str:
        given = (scenario.input, scenario.context, scenario.config)
        run = self._host.start(graph_id, *given, model=model)
        Job(partial(self._drive, run, Answers(scenario))).start().wait(_PLAY_SECONDS)
        return run.card.id

    def _drive(self, run: RunView, answers: Answers) -> None:
        try:
            run = self._done(run, Command("continue"))
            while given := answers.to(run.questions):
                run = self._done(run, Command("answer", value=given))
                if run.card.status == "paused":
                    run = self._done(run, Command("continue"))
        except GraphstepError as error:  # The run stays where it is, for the user to go on.
            _log.info("A scenario's run was left unfinished: %s", error)

    def _done(self, run: RunView, command: Command) -> RunView:
        run = self._host.command(run.card.id, command, _PLAY_SECONDS)
        while run.card.status == "running":
            run = self._host.run(run.card.id, run.version, _PLAY_SECONDS)
        return run

    def _job(self, exploration_id: str) -> _Exploring:
        if (job := self._jobs.get(exploration_id)) is None:
            raise NotFoundError("That exploration is no longer kept. Explore the orders again.")
        return job


def _explore(explorer: Explorer, resources: ExitStack, model: RunModel) -> None:
    """If the explorer fails, its view says why."""
    with resources, using_model(model):
        explorer.run()
