"""The body of each kind of node: the lines that do its work, and the update that it returns."""

from __future__ import annotations

from dataclasses import dataclass, field

from graphstep.features.builder import printing, usage
from graphstep.features.builder.expressions import parse
from graphstep.features.builder.field_checks import suits_a_class
from graphstep.features.builder.model import AgentNode, AskNode, ModelNode, Node, SetNode, Talking
from graphstep.features.builder.state_source import type_name
from graphstep.features.builder.writing import (
    LITERAL,
    GraphScope,
    class_name,
    identifier,
    read_code,
)
from graphstep.features.codegen.python import INDENT, Code, Name

_MESSAGES = "langchain_core.messages"
_HUMAN = Name("HumanMessage", _MESSAGES)


@dataclass
class NodeBody:
    """The lines of a function at some depth."""

    scope: GraphScope
    node: Node
    depth: int
    lines: list[str] = field(default_factory=list)

    def add(self, before: str, value: object, after: str = "", deeper: int = 0) -> None:
        self.lines.append(self.scope.module.statement(before, value, after, self.depth + deeper))

    def line(self, text: str, deeper: int = 0) -> None:
        self.lines.append(INDENT * (self.depth + deeper) + text)

    def read(self, name: str) -> Code:
        return read_code(self.scope.reader(self.node), name)

    def prompt(self, place: str, text: str) -> object:
        expression = usage.parsed(self.scope.draft, self.node, place, text)
        for name in expression.reads:
            entry = self.scope.draft.field_named.get(name)
            if text == f"{{{name}}}" and entry and entry.type == "text":
                return self.read(name)
        return printing.value(expression.tree, self.scope.reader(self.node))

    def stored(self, name: str, text: str, messages: object) -> dict[str, object]:
        """The update that puts a reply into a field, in the form that suits the field."""
        kind = self.scope.draft.field_named[name].type
        return {
            name: messages if kind == "messages" else Code(text) if kind == "text" else [Code(text)]
        }


def set_update(body: NodeBody, node: SetNode) -> dict[str, object]:
    read = body.scope.reader(node)
    return {each.field: printing.value(parse(each.value).tree, read) for each in node.sets}


def model_update(body: NodeBody, node: ModelNode) -> dict[str, object]:
    body.scope.need(["model"])
    messages = _conversation(body, node, node.system)
    if node.outputs:
        answer, attributes = _write_answer(body.scope, node)
        body.add("reply = ", Name(f"model.with_structured_output({answer}).invoke")(messages))
        body.line(f"answer = {answer}.model_validate(reply)")
        return {name: Code(f"answer.{attribute}") for name, attribute in attributes.items()}
    tools = body.scope.module.flat(body.scope.need(node.tools))
    model = f"model.bind_tools({tools})" if node.tools else "model"
    body.add("reply = ", Name(f"{model}.invoke")(messages))
    return body.stored(node.into, "str(reply.text)", [Name("reply")])


def agent_update(body: NodeBody, node: AgentNode, agent: str) -> dict[str, object]:
    messages = _conversation(body, node)
    body.add("result = ", Name(f"{agent}.invoke")({"messages": messages}))
    into = body.scope.draft.field_named[node.into]
    if into.type == "object":
        return {node.into: Code('result["structured_response"].model_dump()')}
    # `add_messages` knows the old messages by their ids, where `+` would repeat them.
    is_repeated = into.reducer == "add" and node.history == node.into
    news = f"[len({body.read(node.into).text}) :]" if is_repeated else ""
    return body.stored(
        node.into, 'str(result["messages"][-1].text)', Code(f'result["messages"]{news}')
    )


def ask_update(body: NodeBody, node: AskNode) -> dict[str, object]:
    module = body.scope.module
    is_yes_or_no = body.scope.draft.field_named[node.into].type == "boolean"
    choices = ["yes", "no"] if is_yes_or_no else node.choices
    interrupt = module.name(Name("interrupt", "langgraph.types"))
    body.line("# Once it is answered, the node starts again from its first line.")
    body.add("question = ", body.prompt("question", node.question))
    if choices:
        body.add("question += ", f" Answer {' or '.join(choices)}.")
        spellings = {choice.casefold(): choice for choice in choices}
        is_lower = list(spellings) == choices
        body.add("choices = ", choices if is_lower else spellings)
        body.line(f"reply = {interrupt}(question)")
        body.line("while (answer := str(reply).strip().casefold()) not in choices:")
        body.line(f'reply = {interrupt}(f"{{reply!r}} is not one of the choices. {{question}}")', 1)
        if not is_lower:
            body.line("answer = choices[answer]")
    else:
        body.line(f"answer = str({interrupt}(question))")
    if is_yes_or_no:
        return {node.into: Code('answer == "yes"')}
    return body.stored(node.into, "answer", [_HUMAN(Name("answer"))])


def _conversation(body: NodeBody, node: Talking, system: str = "") -> object:
    messages: list[object] = []
    if system.strip():
        body.add("system = ", body.prompt("system", system))
        messages.append(Name("SystemMessage", _MESSAGES)(Name("system")))
    if node.history and not messages and not node.prompt.strip():
        return body.read(node.history)
    if node.history:
        messages.append(Code(f"*{body.read(node.history).text}"))
    if node.prompt.strip():
        body.add("prompt = ", body.prompt("prompt", node.prompt))
        messages.append(_HUMAN(Name("prompt")))
    body.add("messages = ", messages)
    return Name("messages")


def _write_answer(scope: GraphScope, node: ModelNode) -> tuple[str, dict[str, str]]:
    """Add the class that the model fills in. Returns it, and its attribute for each field."""
    module = scope.module
    # Providers take only ASCII as the name of a schema.
    stem = class_name(node.name)
    name = scope.namespace.fresh(
        f"{stem if stem.isascii() else ''}Answer"[-60:].lstrip("0123456789")
    )
    lines = [f"class {name}({module.name(Name('BaseModel', 'pydantic'))}):"]
    attributes: dict[str, str] = {}
    for output in node.outputs:
        attribute = identifier(output.field)
        while not suits_a_class(attribute) or attribute in attributes.values():
            attribute = f"the_{attribute}"
        attributes[output.field] = attribute
        kind = type_name(module, scope.draft.field_named[output.field].type)
        described = Name("Field", "pydantic")(description=output.description)
        if output.choices:
            before = f"{attribute}: {module.name(LITERAL)}"
            after = f" = {module.flat(described)}" if output.description else ""
            lines.append(module.statement(before, list(dict.fromkeys(output.choices)), after, 1))
        elif output.description:
            lines.append(module.statement(f"{attribute}: {kind} = ", described, depth=1))
        else:
            lines.append(f"{INDENT}{attribute}: {kind}")
    module.add(*lines)
    return name, attributes
