"""The functional API: ordinary Python decides the order, and each `@task` is a step."""

from langgraph.func import entrypoint, task
from typing_extensions import TypedDict


class Input(TypedDict):
    topic: str


@task
def outline(topic: str) -> list[str]:
    return [f"What {topic} are", f"When to use {topic}"]


@task
def write_section(heading: str) -> str:
    return f"{heading}: a paragraph goes here."


@entrypoint()
def write_guide(request: Input) -> dict[str, list[str]]:
    headings = outline(request["topic"]).result()
    # A task starts when it is called, so these run side by side.
    sections = [write_section(heading) for heading in headings]
    return {"sections": [section.result() for section in sections]}


graph = write_guide
