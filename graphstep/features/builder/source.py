"""From a draft to the Python that builds its graph. The worker runs it, and an export holds it."""

from __future__ import annotations

from dataclasses import dataclass, field

from graphstep.features.builder import node_source, route_source, usage
from graphstep.features.builder.checks import blockers
from graphstep.features.builder.field_checks import suits_a_class
from graphstep.features.builder.model import (
    AgentNode,
    AskNode,
    Draft,
    ModelNode,
    Node,
    PythonNode,
    SetNode,
    SubgraphNode,
    ToolsNode,
)
from graphstep.features.builder.node_source import NodeBody
from graphstep.features.builder.python_body import indented
from graphstep.features.builder.state_source import write_state
from graphstep.features.builder.writing import GraphScope, Namespace, class_name, identifier
from graphstep.features.codegen.python import ANY, Code, Module, Name, listing
from graphstep.features.codegen.stack import DEMO_TOOLS
from graphstep.features.codegen.stack_source import graph_type, parameter_type, write_builder
from graphstep.views import START

DOCSTRING = "A graph: its state, its nodes and the edges between them."


@dataclass(frozen=True)
class BuildFunction:
    needs: tuple[str, ...]
    """The parameters of `build`: the model first if there is one, then helpers and tools."""
    metered: frozenset[str]


def write_draft(module: Module, draft: Draft) -> BuildFunction:
    """Add `build(...)`, and all that it uses, to a module."""
    namespace = Namespace(module)
    nodes = [node for _, node in draft.walk()]
    agents = [(node, node.agent) for node in nodes if isinstance(node, AgentNode) and node.agent]
    for user in (*nodes, *(stack for _, stack in agents)):
        namespace.taken.update(vars(user).get("tools", ()))
    # The agents come first, so that no node is given a name which their code needs.
    for node, stack in agents:
        if stack.output:
            named = stack.output.model_copy(update={"name": namespace.fresh(stack.output.name)})
            stack = stack.model_copy(update={"output": named})
        name = namespace.fresh(f"build_{identifier(node.name)}")
        namespace.agents[id(node)] = name, write_builder(module, stack, name)
    return BuildFunction(_write_graph(namespace, draft, "build", ""), frozenset(namespace.metered))


def source(draft: Draft) -> tuple[str, BuildFunction]:
    module = Module(DOCSTRING)
    written = write_draft(module, draft)
    return module.text(), written


def _write_graph(namespace: Namespace, draft: Draft, function: str, prefix: str) -> tuple[str, ...]:
    unfinished = frozenset(flaw.node for flaw in blockers(draft))
    if not all(suits_a_class(each.name) for each in draft.fields):
        # That is a flaw in any other kind of state, whose source would hold the name as code.
        draft = draft.model_copy(update={"state": "typeddict"})
    scope, module = GraphScope(namespace, draft, function, prefix, unfinished), namespace.module
    write_state(scope)
    writer = _Writer(scope)
    adding, wiring = [], route_source.wiring(scope, START)
    for node in draft.nodes:
        adding.append(writer.add(node))
        wiring += route_source.wiring(scope, node.name)

    options = {"input_schema": Name(scope.input)} if scope.input else {}
    builder = Name("StateGraph", "langgraph.graph")(Name(scope.state), **options)
    cache = Name("InMemoryCache", "langgraph.cache.memory")()
    compiling = {"cache": cache} if any(node.cache for node in draft.nodes) else {}
    assembly = [
        module.statement("builder = ", builder, depth=1),
        *(module.statement("", call, depth=1) for call in (*adding, *wiring)),
        module.statement("return ", Name("builder.compile")(**compiling), depth=1),
    ]
    needs = sorted(scope.needs, key=lambda name: (name != "model", name in DEMO_TOOLS))
    parameters = [f"{name}: {parameter_type(module, name)}" for name in needs]
    paragraphs = ("\n".join(lines) for lines in (writer.setup, *writer.inner, assembly) if lines)
    head = listing(f"def {function}", parameters, f" -> {graph_type(module)}:")
    module.add(head, "\n\n".join(paragraphs))
    return tuple(needs)


@dataclass
class _Writer:
    """Writes the nodes of one draft. Those that need a model or a tool go inside its builder."""

    scope: GraphScope
    setup: list[str] = field(default_factory=list)
    inner: list[list[str]] = field(default_factory=list)

    def add(self, node: Node) -> object:
        """Write a node, and return the call that adds it to the graph."""
        action: object
        if isinstance(node, ToolsNode) and node.name not in self.scope.unfinished:
            key = {} if node.history == "messages" else {"messages_key": node.history}
            action = Name("ToolNode", "langgraph.prebuilt")(self.scope.need(node.tools), **key)
        else:
            action = Name(self._function(node))
        options: dict[str, object] = {}
        if retry := node.retry:
            policy = Name("RetryPolicy", "langgraph.types")
            waiting = {"initial_interval": retry.wait, **({} if retry.wait else {"jitter": False})}
            options["retry_policy"] = policy(max_attempts=retry.attempts, **waiting)
        if node.cache:
            lasting = {"ttl": node.cache.seconds} if node.cache.seconds else {}
            options["cache_policy"] = Name("CachePolicy", "langgraph.types")(**lasting)
        named = () if action == Name(node.name) else (node.name,)
        return Name("builder.add_node")(*named, action, **options)

    def _function(self, node: Node) -> str:
        scope = self.scope
        name = scope.namespace.fresh(identifier(node.name), "_node")
        is_inner = isinstance(node, ModelNode | AgentNode | SubgraphNode)
        body = NodeBody(scope, node, 1 + is_inner)
        commands = scope.draft.commands(node.name)
        if node.name in scope.unfinished:
            body.line(route_source.UNFINISHED)
        elif isinstance(node, PythonNode):
            body.lines += indented(node.code)
        elif isinstance(node, SubgraphNode) and node.draft:
            self._subgraph(body, node.draft)
        elif commands:
            route_source.command(body, self._update(body))
        else:
            body.add("return ", self._update(body))
        returns = route_source.command_type(scope, node) if commands else scope.update_type
        if isinstance(node, SubgraphNode):  # its keys depend on the path that the subgraph takes
            returns = f"dict[str, {scope.module.name(ANY)}]"
        state = f"state: {scope.tasks.get(node.name, scope.state)}"
        head = listing(f"def {name}", [state], f" -> {returns}:", depth=is_inner)
        if is_inner:
            self.inner.append([head, *body.lines])
        else:
            scope.module.add(head, *body.lines)
        if not isinstance(node, PythonNode):
            scope.namespace.metered.add(f"{scope.builder}.{name}" if is_inner else name)
        return name

    def _update(self, body: NodeBody) -> dict[str, object]:
        match node := body.node:
            case SetNode():
                return node_source.set_update(body, node)
            case ModelNode():
                return node_source.model_update(body, node)
            case AskNode():
                return node_source.ask_update(body, node)
            case AgentNode(agent=stack) if stack:
                builder, extras = self.scope.namespace.agents[id(node)]
                [model], tools = self.scope.need(["model"]), self.scope.need(stack.tools)
                given = {each.text: each for each in self.scope.need(extras)}
                agent = self._made(node, "agent", Name(builder)(model, tools, **given))
                return node_source.agent_update(body, node, agent)
        raise TypeError(f"A {node.kind} node has no update of its own.")

    def _made(self, node: Node, kind: str, building: object) -> str:
        name = self.scope.namespace.fresh(f"{identifier(node.name)}_{kind}")
        self.setup.append(self.scope.module.statement(f"{name} = ", building, depth=1))
        return name

    def _subgraph(self, body: NodeBody, inner: Draft) -> None:
        scope, node = self.scope, body.node
        function = scope.namespace.fresh(f"build_{identifier(node.name)}")
        needs = _write_graph(scope.namespace, inner, function, class_name(node.name))
        graph = self._made(node, "graph", Name(function)(*scope.need(needs)))
        given = {name: body.read(name) for name in usage.reads(scope.draft, node)}
        returned = list(usage.written(scope.draft, node).values())
        body.add("result = " if returned else "", Name(f"{graph}.invoke")(given))
        for name in filter(given.__contains__, returned):
            outer = scope.draft.field_named[name]
            if outer.reducer == inner.field_named[name].reducer == "add" and outer.type != "object":
                key, before = f"result[{scope.module.flat(name)}]", given[name].text
                is_number = outer.type in ("integer", "number")
                change = f"-= {before}" if is_number else f"= {key}[len({before}) :]"
                body.line(f"{key} {change}  # only what the subgraph added")
        if returned:
            loop = f"for key in {scope.module.flat(returned)}"
            pieces = ("key: result[key]", loop, "if key in result")
            body.add("return ", Code(f"{{{' '.join(pieces)}}}", None, pieces, "{", "}"))
        else:
            body.line("return {}")
