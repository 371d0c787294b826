"""What a visitor can and cannot do, through a real worker. Each refusal has its allowed twin."""

import inspect
import io
import time
import zipfile
from dataclasses import replace

import psutil
import pytest

from graphstep.analysis.views import Edit
from graphstep.common.findings import Scenario
from graphstep.errors import GraphstepError, InputError, NotFoundError, RunStateError, WorkerError
from graphstep.features.builder.api import Drafts
from graphstep.features.experiments.api import Experiments
from graphstep.features.experiments.views import Design, Query, Table, Variant
from graphstep.features.middleware.api import Layers
from graphstep.features.middleware.stacks.api import Stacks
from graphstep.features.threads.api import Threads
from graphstep.features.workshop.api import Lending
from graphstep.models.providers.choice import ModelChoice
from graphstep.project.bundle import APP_FOLDER
from graphstep.project.project import open_project
from graphstep.project.run_files.records import read_records, write_records
from graphstep.views import Breakpoint
from graphstep.worker.api import Command
from graphstep.worker.lines.api import Lines
from graphstep.worker.models.api import Models, Price
from graphstep.worker.travel.api import Travel
from graphstep.worker.wire import STOP_SECONDS
from tests.projects.support import code, settle, until, write
from tests.providers.endpoint import Endpoint
from tests.workshop.support import KEY, PROJECT, draft, newcomer, ran, said, stack, worker

LENT_KEY = "sk-lent-to-the-room-5678"
LIMITS = {"steps": 40, "stored_mb": 2, "upload_mb": 1, "batch_runs": 6, "explorer_runs": 2}


@pytest.fixture(scope="module")
def endpoint():
    with Endpoint() as endpoint:
        yield endpoint


@pytest.fixture(scope="module")
def lent(endpoint):
    return ModelChoice("big", endpoint.url, retries=0)


@pytest.fixture(scope="module")
def teacher(tmp_path_factory, endpoint, lent):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("LLM_BASE_URL", endpoint.url)
        patch.setenv("LLM_API_KEY", LENT_KEY)
        folder, project = tmp_path_factory.mktemp("workshop"), open_project(PROJECT)
        with worker(project, folder, lent, model_calls=2, **LIMITS) as teacher:
            yield teacher


@pytest.fixture
def ann(teacher):
    return newcomer(teacher)


@pytest.fixture
def bob(teacher):
    return newcomer(teacher)


def table(rows, value="x"):
    return Table("rows", ["value"], [[value]] * rows, list(range(rows)))


def experiment(workspace, design, rows):
    service = workspace.service(Experiments)
    made = service.start(design, rows).id
    until(lambda: service.report(made, Query()).experiment.state != "running")
    return made


# Keeping visitors apart


def test_nobody_can_list_open_or_change_the_run_of_another(teacher, ann, bob):
    def attempts(who, run):
        travel = who.service(Travel)
        return [
            lambda: who.run(run),
            lambda: who.state(run),
            lambda: who.timeline(run),
            lambda: who.output(run, [1]),
            lambda: who.command(run, Command("step")),
            lambda: who.set_breakpoints(run, [Breakpoint("count")]),
            lambda: who.rename(run, "Mine"),
            lambda: who.service(Models).usage(run),
            lambda: who.service(Layers).passage(run),
            lambda: travel.family(run),
            lambda: travel.fork(run, Edit(0)),
            lambda: travel.compare(run, run),
            lambda: travel.export_run(run),
            lambda: travel.remember(run, ("notes",), "k", {}),
            lambda: who.stop(run),
            lambda: who.delete(run),
        ]

    anns, teachers = (who.start("notes", {}).card.id for who in (ann, teacher))
    for who, run in ((bob, anns), (bob, teachers), (teacher, anns)):
        assert run not in [card.id for card in who.runs()]
        for attempt in attempts(who, run)[: 9 if who is teacher else None]:
            with pytest.raises(NotFoundError):
                attempt()
    assert [(card.id, card.status, card.steps) for card in ann.runs()] == [(anns, "paused", 0)]
    for attempt in attempts(ann, anns):
        attempt()


def test_the_store_and_a_graphs_cache_are_each_visitors_own(teacher, ann, bob):
    ran(ann, "notes", {"value": "Ann's diary"})
    memories = [str(who.service(Travel).memories(None)) for who in (ann, bob, teacher)]
    assert ["diary" in text for text in memories] == [True, False, False]
    runs = [(who, ran(who, "cached", {"count": 7}).card.id) for who in (ann, ann, bob)]
    outcomes = [who.timeline(run).moments[-1].steps[0].outcome for who, run in runs]
    assert outcomes == ["done", "cached", "done"]


def test_stacks_drafts_experiments_and_prices_are_each_visitors_own(ann, bob):
    agent = ann.service(Stacks).compose(stack() | {"title": "Secret plan"}).graph.card.id
    ann.service(Stacks).save(agent)
    sketch = draft({"kind": "model", "prompt": "Hi", "into": "text"})
    _, saved = ann.service(Drafts).save(sketch, None, accept=False)
    drawn = ann.service(Drafts).graph(sketch).card.id
    made = experiment(ann, Design((Variant("notes"),)), table(2))

    def attempts(who):
        return [
            lambda: who.graph(agent),
            lambda: who.graph(drawn),
            lambda: who.service(Stacks).open_saved("Secret plan"),
            lambda: who.service(Drafts).open(saved.key),
            lambda: who.service(Experiments).download(made, "csv", Query()),
            lambda: who.run(who.service(Experiments).open_run(made, 0).id),
            lambda: who.service(Experiments).delete(made),
        ]

    def listed(who):
        lists = who.service(Stacks).saved(), who.service(Drafts).saved()
        return [len(each) for each in (*lists, who.service(Experiments).experiments())]

    bob.service(Stacks).delete("Secret plan")
    bob.service(Drafts).delete(saved.key)
    for attempt in attempts(bob):
        with pytest.raises(NotFoundError):
            attempt()
    assert (listed(ann), listed(bob)) == ([1, 1, 1], [0, 0, 0])
    for attempt in attempts(ann):
        attempt()

    run = ran(ann, agent, said("Hi")).card.id
    (model,) = ann.service(Models).usage(run).prices
    ann.service(Models).set_price(model, Price(1, 2))
    bob.service(Models).set_price(model, Price(9, 9))
    assert ann.service(Models).usage(run).prices == {model: Price(1, 2)}


# What is the teacher's alone


def test_a_service_is_closed_unless_it_is_listed(teacher, ann, lent, tmp_path):
    assert teacher.service(Models).test(lent).works
    with pytest.raises(InputError, match="only the teacher"):
        ann.service(Models).test(lent)
    for method in (name for name in vars(Threads) if not name.startswith("_")):
        others = len(inspect.signature(getattr(Threads, method)).parameters) - 2
        with pytest.raises(InputError, match="only the teacher"):
            getattr(ann.service(Threads), method)(str(tmp_path / "theirs.sqlite"), *[None] * others)


def test_a_visitor_runs_no_python_and_no_shell_or_file_middleware(teacher, ann, tmp_path):
    trace = tmp_path / "ran"
    python = draft({"kind": "python", "code": f"open({str(trace)!r}, 'w')"})
    ann.service(Drafts).save(python, None, accept=True)
    with pytest.raises(InputError, match="In a workshop"):
        ann.service(Drafts).graph(python)
    assert not trace.exists()
    for layer in ({"kind": "shell"}, {"kind": "file_search", "root_path": str(tmp_path)}):
        assert ann.service(Stacks).compose(stack(layer | {"on": False})).graph
        with pytest.raises(InputError, match="does not offer"):
            ann.service(Stacks).compose(stack(layer))
        with pytest.raises(InputError, match="In a workshop"):
            ann.service(Drafts).graph(
                draft({"kind": "agent", "prompt": "Hi", "stack": stack(layer), "into": "text"})
            )
    assert teacher.graph("searching").tools
    for attempt in (ann.graph, lambda name: ann.start(name, said("Hi"))):
        with pytest.raises(InputError, match="only the teacher can open"):
            attempt("searching")


def test_a_visitor_steps_through_layers_and_changes_only_their_own(teacher, ann):
    def paused(who, graph, intos):
        run = who.start(graph, said("Hello")).card.id
        for _ in range(intos):
            who.command(run, Command("into"), wait=30)
        return run, who.service(Layers).passage(run)

    layers = ann.service(Layers)
    run, passage = paused(ann, "guarded", 2)
    assert (passage.pause.where.kind, passage.pause.prompt) == ("model", "Sign with <secret>.")
    assert KEY not in repr(passage)
    assert not passage.pause.actions
    assert "def signed" in layers.layer_source(run, "", "signed", "wrap_model_call").text
    assert layers.debug_from(run, 1, 0).where.name == "signed"
    with pytest.raises(InputError, match="only in the gallery and in your own stacks"):
        layers.change_here(run, passage.pause.point, "result", "Hi")

    run, passage = paused(teacher, "guarded", 1)
    skipped = teacher.service(Layers).change_here(run, passage.pause.point, "skip").card.id
    with pytest.raises(InputError, match="only in the gallery and in your own stacks"):
        ann.service(Travel).import_run(teacher.service(Travel).export_run(skipped).content)

    own = ann.service(Stacks).compose(stack({"kind": "model_retry"})).graph.card.id
    run, passage = paused(ann, own, 1)
    assert "skip" in passage.pause.actions
    assert layers.change_here(run, passage.pause.point, "skip").card.parent == run


def test_a_visitor_cannot_call_an_unlisted_function_of_the_teachers_file(tmp_path):
    body = "graph = giving(1).compile()\ndef tidy_up():\n    Path('tidied').touch()\n"
    write(tmp_path, {"agent.py": code(body)})
    with worker(open_project(tmp_path / "agent.py"), tmp_path, idle_seconds=1) as teacher:
        visitor = newcomer(teacher)
        with pytest.raises(NotFoundError):
            visitor.graph("tidy_up")
        assert not (tmp_path / "tidied").exists()
        with pytest.raises(GraphstepError, match="not a graph"):
            teacher.graph("tidy_up")
        assert (tmp_path / "tidied").exists()

        # In the same worker, to save starting another: idle runs give up their threads.
        runs = [(who, who.start("graph", {}).card.id) for who in map(newcomer, [teacher] * 20)]
        (process,) = (p for p in psutil.Process().children() if p.cwd() == str(tmp_path))
        busiest = process.num_threads()
        until(lambda: process.num_threads() <= min(busiest - 1, 15))
        for who, run in runs:
            assert who.command(run, Command("continue"), wait=30).card.status == "finished"


@pytest.mark.parametrize(
    "settings",
    [
        {"context": {"base_url": "anything"}},
        {"context": {"tone": "http://127.0.0.1:9/v1"}},
        {"context": {"tone": ["127.0.0.1:9"]}},
        {"config": {"configurable": {"model": {"openaiApiBase": "x"}}}},
        {"config": {"configurable": {"model_provider": "ollama"}}},
        {"config": {"configurable": {"notes": "../other"}}},
        {"config": {"configurable": {"dbPath": "other.sqlite"}}},
        {"config": {"configurable": {"__pregel_checkpointer": 1}}},
        {"config": {"base_url": "x"}},
        {"config": {"max_concurrency": 1000}},
    ],
)
def test_a_setting_that_names_a_place_is_refused_on_every_way_in(ann, settings):
    variants = (Variant("notes"), Variant("notes", **settings))
    for attempt in (
        lambda: ann.start("notes", {}, **settings),
        lambda: ann.service(Layers).play("notes", Scenario({}, **settings)),
        lambda: ann.service(Experiments).start(Design(variants), table(1)),
    ):
        with pytest.raises(InputError, match="workshop"):
            attempt()
    assert not ann.runs()


def test_other_settings_and_the_teachers_defaults_pass(ann, endpoint):
    context = {"base_url": endpoint.url, "tone": "and/or, at 10:30..."}
    config = {"recursion_limit": 9, "configurable": {"thread_id": "t1", "max_files": 3}}
    assert ran(ann, "notes", context=context, config=config).card.status == "finished"


@pytest.mark.parametrize("title", ["{draft} of mine", '{"城市":1}'])
def test_a_title_that_looks_like_json_stays_as_it_is_in_a_download(ann, bob, title):
    run = ran(ann, "notes").card.id
    ann.rename(run, title)
    content = ann.service(Travel).export_run(run).content
    assert bob.service(Travel).import_run(content).title == title


def test_a_run_file_brings_in_no_address_no_shape_and_no_bomb(teacher, ann, bob):
    def file_of(who, **settings):
        return who.service(Travel).export_run(ran(who, "notes", **settings).card.id).content

    own = file_of(ann)
    assert bob.run(bob.service(Travel).import_run(own).id).card.status == "finished"
    head, *rest = read_records(own)

    def renamed(*names):
        text = head[1]
        for name in names:
            text = text.replace(f'"{name}"', f'"other_{name}"')
        return write_records([[head[0], text, head[2]], *rest])

    for content, message in (
        (file_of(teacher, context={"base_url": "http://127.0.0.1:9"}), "looks like an address"),
        (renamed("notes"), "only if its graph"),
        (renamed("write", "count", "finish"), "only if its graph"),
        (write_records([head, ["padding", bytes(11_000_000)]]), "unpacks to over"),
    ):
        with pytest.raises(InputError, match=message):
            bob.service(Travel).import_run(content)
    assert len(bob.runs()) == 1
    shape = teacher.service(Travel).import_run(renamed("notes")).graph
    assert teacher.graph(shape)
    with pytest.raises(NotFoundError):
        bob.graph(shape)

    keyed = file_of(ann, config={"configurable": {"api_key": "k"}})
    withheld = bob.service(Travel).import_run(keyed)
    (name,) = bob.run(withheld.id).secrets_needed
    with pytest.raises(InputError, match="looks like an address"):
        bob.supply_secrets(withheld.id, {name: "http://127.0.0.1:9"})
    assert not bob.supply_secrets(withheld.id, {name: "k"}).secrets_needed


def test_a_visitor_sees_no_key_no_path_and_no_traceback(teacher, ann):
    def seen_by(who):
        view, travel = ran(who, "leaky"), who.service(Travel)
        run, timeline = view.card.id, who.timeline(view.card.id)
        steps = [step.id for step in (*timeline.moments[-1].steps, *timeline.tail)]
        made = experiment(who, Design((Variant("leaky"),)), table(1))
        with pytest.raises(GraphstepError) as refusal:
            who.graph("broken")
        assert view.failure.frames[-1].code.startswith("raise ValueError")
        packed = zipfile.ZipFile(io.BytesIO(travel.export_run_test(run).content))
        return {
            "post-mortem": view,
            "list": who.runs(),
            "value": who.value(run, "value"),
            "output": who.output(run, steps),
            "source": who.source("leaky", "fail"),
            "run file": list(read_records(travel.export_run(run).content)),
            "test": travel.export_test(run, steps[0]).content,
            "run's test": list(read_records(packed.read(packed.namelist()[1]))),
            "experiment": who.service(Experiments).download(made, "jsonl", Query()),
            "error": (refusal.value, refusal.value.details),
        }

    assert all(str(PROJECT) in repr(each) for each in seen_by(teacher).values())
    seen = seen_by(ann)
    agent = ann.service(Stacks).compose(stack({"kind": "pii", "pii_type": "email"})).graph.card.id
    archive = zipfile.ZipFile(io.BytesIO(ann.service(Stacks).export(agent)))
    seen |= {"library": ann.source(agent, "model"), "zip": [*map(archive.read, archive.namelist())]}
    for name, each in seen.items():
        for private in (KEY, LENT_KEY, str(PROJECT), str(APP_FOLDER), 'File "/'):
            assert private not in repr(each), name
    assert (seen["post-mortem"].failure.traceback, seen["error"][1]) == ("", "")
    assert seen["post-mortem"].failure.message == "lesson.py refuses <secret>"


# The lent model


def test_the_lent_model_has_a_budget_for_each_visitor(ann, bob, lent, endpoint):
    def asks(who, model=lent):
        agent = who.service(Stacks).compose(stack()).graph.card.id
        return ran(who, agent, said("Hi"), model=model)

    endpoint.requests.clear()
    first = asks(ann)
    replayed = ann.service(Travel).fork(first.card.id, Edit(0)).card.id
    assert ann.command(replayed, Command("continue"), wait=30).card.status == "finished"
    assert ann.service(Lending).loan().calls_left == 1
    assert ran(ann, "own_model").card.status == "finished"
    ann.delete(first.card.id)
    for view in (asks(ann), ran(ann, "own_model")):
        assert "used up" in view.failure.message
    made = experiment(ann, Design((Variant("own_model"),)), table(1))
    halted = ann.service(Experiments).report(made, Query()).experiment
    assert (halted.state, halted.done, "used up" in halted.problem) == ("halted", 0, True)
    assert [request.key for request in endpoint.requests] == [LENT_KEY, "k"]
    assert asks(ann, None).card.status == asks(bob).card.status == "finished"


def test_no_other_model_can_be_chosen(ann, lent):
    run = ann.start("notes", {}, model=lent).card.id
    assert ann.service(Models).of_run(run) == lent
    for other in (replace(lent, model="small"), replace(lent, base_url="http://127.0.0.1:9/v1")):
        for attempt in (
            lambda model: ann.start("notes", {}, model=model),
            lambda model: ann.service(Models).switch(run, choice=model),
            lambda model: ann.service(Experiments).start(
                Design((Variant("notes"),)), table(1), model
            ),
        ):
            with pytest.raises(InputError, match="one that is lent"):
                attempt(other)


# Limits


def test_a_run_ends_at_the_limit_of_steps_and_can_still_be_stopped(teacher, ann):
    run = ann.start("endless", {}).card.id
    for _ in range(2):
        with pytest.raises(GraphstepError, match="may take 40 steps"):
            ann.command(run, Command("continue"), wait=30)
    assert ann.run(run).card.steps == 40
    assert ann.stop(run).card.status == "stopped"
    assert ran(teacher, "endless", config={"recursion_limit": 60}).card.steps == 60
    few, many = (ann.start("fanning", {"value": sends}).card.id for sends in (30, 41))
    assert len(ann.command(few, Command("step"), wait=30).waiting) == 30
    with pytest.raises(GraphstepError, match="may take 40 steps"):
        ann.command(many, Command("step"), wait=30)


def test_a_visitor_who_has_filled_their_space_deletes_and_goes_on(ann, bob):
    run = ann.start("bulky", {}).card.id
    with pytest.raises(GraphstepError, match="your 2 MB"):
        ann.command(run, Command("continue"), wait=30)
    assert 1_000_000 < ann.runs()[0].size <= 2_000_000
    ann.service(Travel).remember(None, ("a",), "last straw", {"text": "x" * 600_000})
    for attempt in (
        lambda: ann.start("notes", {}),
        lambda: ann.service(Stacks).compose(stack()),
        lambda: ann.service(Travel).remember(None, ("a",), "b", {}),
    ):
        with pytest.raises(GraphstepError, match="your 2 MB"):
            attempt()
    assert ran(bob, "notes").card.status == "finished"
    ann.delete(run)
    assert ran(ann, "notes").card.status == "finished"


def test_uploads_batches_and_explorations_have_limits(teacher, ann):
    assert teacher.start("notes", {"value": "x" * 1_100_000})
    with pytest.raises(InputError, match="limit of 1 MB"):
        ann.start("notes", {"value": "x" * 1_100_000})
    design = Design((Variant("notes"),), repeat=2, at_once=64)
    assert ann.service(Experiments).table(experiment(ann, design, table(3)))
    with pytest.raises(InputError, match="limit is 6"):
        ann.service(Experiments).start(design, table(4))

    def explore(*types, config=None):
        layers = ({"kind": "pii", "pii_type": each} for each in types)
        agent = ann.service(Stacks).compose(stack(*layers)).graph.card.id
        return ann.service(Layers).explore(agent, Scenario(said("Hi"), config=config))

    assert ann.service(Layers).exploration(explore("email", "ip").id, 30).status == "finished"
    with pytest.raises(InputError, match="more than 2 runs"):
        explore("email", "ip", "url")
    with pytest.raises(InputError, match="recursion_limit"):
        explore("email", config={"recursion_limit": 10**9})
    holder = ann.service(Drafts).graph(
        draft({"kind": "agent", "prompt": "Hi", "stack": stack(), "into": "text"})
    )
    with pytest.raises(InputError, match="not a draft"):
        ann.service(Layers).explore(holder.card.id, Scenario({}))


def test_an_export_runs_its_examples_within_the_limits(teacher, ann):
    def looping(rounds):
        looped = draft({"kind": "set", "sets": [{"field": "text", "value": "text + 'x'"}]})
        again = {"source": "only", "target": "only", "when": f"len(text) < {rounds}"}
        return looped | {"edges": [again, *looped["edges"]]}

    assert ann.service(Drafts).export(looping(30), server=False)
    assert teacher.service(Drafts).export(looping(50), server=False)
    with pytest.raises(InputError, match="40 steps in all"):
        ann.service(Drafts).export(looping(50), server=False)


def test_patterns_and_conditions_cannot_hold_the_worker(teacher, ann):
    def compose(who, pattern):
        layer = {"kind": "pii", "pii_type": "mine", "detector": pattern}
        return who.service(Stacks).compose(stack(layer))

    (problem,) = compose(ann, r"\w+\w+@")
    assert "very many ways" in problem.message
    agent = compose(ann, r"\w+@\w+").graph.card.id
    assert ran(ann, agent, said("word " * 900)).card.status == "finished"
    assert "up to 5,000" in ran(ann, agent, said("word " * 1100)).failure.message
    compose(teacher, r"\w+@\w+")
    assert ran(teacher, agent, said("word " * 1100)).card.status == "finished"

    run = ann.start("notes", {}, breakpoints=[Breakpoint(when="count + 1 > 1")]).card.id
    for text in ("[0] * 9", "[x for x in value]", "str(value)"):
        point = Breakpoint(when=text)
        teacher.check_breakpoint(point)
        for attempt in (
            lambda point: ann.check_breakpoint(point),
            lambda point: ann.set_breakpoints(run, [point]),
            lambda point: ann.start("notes", {}, breakpoints=[point]),
        ):
            with pytest.raises(InputError, match="cannot use"):
                attempt(point)


def test_only_the_teacher_has_lines_locals_and_the_console(teacher, ann):
    source = teacher.source("leaky", "fail")
    point = Breakpoint(line=f"lesson.py:{source.first_line + 1}")

    def attempts(who):
        run, failed = who.start("notes", {}).card.id, ran(who, "leaky").card.id
        lines = who.service(Lines)
        return [
            lambda: who.start("leaky", {}, breakpoints=[point]),
            lambda: who.set_breakpoints(run, [point]),
            lambda: who.command(run, Command("line")),
            lambda: lines.file("leaky", source.file),
            lambda: lines.frames(failed),
            lambda: lines.evaluate(
                failed, lines.frames(failed).key if who is teacher else "", 0, "1"
            ),
        ]

    for attempt in attempts(teacher):
        attempt()
    for attempt in attempts(ann):
        with pytest.raises(InputError, match="only the teacher"):
            attempt()


def test_stop_abandons_a_node_and_leaves_the_others_work_alone(teacher, ann, bob, tmp_path):
    def set_going(who, name):
        run = who.start("waiting", {"value": str(tmp_path / name)}).card.id
        who.command(run, Command("continue"), wait=0)
        until(lambda: "wait" in who.run(run).running)
        return run

    def pid_in(who, run):
        assert settle(who, run).card.status == "finished"
        return who.value(run, "count").text

    (tmp_path / "at once").touch()
    before = pid_in(bob, ran(bob, "waiting", {"value": str(tmp_path / "at once")}).card.id)
    bobs = set_going(bob, "soon")
    anns = [set_going(ann, "late") for _ in range(2)]
    with pytest.raises(RunStateError, match="2 of your runs"):
        set_going(ann, "late")
    with pytest.raises(RunStateError, match="2 of your runs"):
        ann.service(Experiments).start(Design((Variant("notes"),)), table(1))
    teacher.stop(set_going(teacher, "late"))
    for run in anns:
        assert ann.stop(run).card.status == "stopped"
    for _ in range(3):
        ann.stop(set_going(ann, "late"))
    with pytest.raises(RunStateError, match="still have a busy node"):
        set_going(ann, "late")
    time.sleep(STOP_SECONDS + 1)  # Outside a workshop, the worker would be replaced by now.
    assert ann.reload(force=True).revision == teacher.reload().revision == 0
    (tmp_path / "soon").touch()
    assert pid_in(bob, bobs) == before
    (tmp_path / "late").touch()


def test_after_a_crash_of_the_worker_everyone_goes_on(ann, bob):
    bobs = bob.command(bob.start("notes", {}).card.id, Command("step"), wait=30).card.id
    with pytest.raises(WorkerError, match="start afresh") as crash:
        ran(ann, "crashing")
    assert not crash.value.details
    assert bob.command(bobs, Command("continue"), wait=30).card.steps == 3


def test_the_messages_of_a_visitor_who_has_left_are_let_go(tmp_path):
    body = """
        import gc
        from langchain_core.messages import HumanMessage

        def speak(state):
            return {"value": [HumanMessage("Remember me")]}

        def count(state):
            gc.collect()
            return {"value": sum(type(each) is HumanMessage for each in gc.get_objects())}

        talk, census = chain(speak).compile(), chain(count).compile()
    """
    graphs = {name: f"./agent.py:{name}" for name in ("talk", "census")}
    write(tmp_path, {"agent.py": code(body), "langgraph.json": {"graphs": graphs}})
    with worker(open_project(tmp_path), tmp_path, idle_seconds=1) as teacher:
        visitor = newcomer(teacher)
        assert "Remember me" in visitor.value(ran(visitor, "talk").card.id, "value").text
        until(lambda: teacher.value(ran(teacher, "census").card.id, "value").text == "0")
