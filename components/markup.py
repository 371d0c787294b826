"""HTML from the templates. Whatever is put into one is escaped, so text stays text."""

from __future__ import annotations

import json
import re
import time
from pathlib import Path

from jinja2 import Environment, FileSystemLoader, StrictUndefined
from markupsafe import Markup, escape
from pygments import highlight
from pygments.formatters.html import HtmlFormatter
from pygments.lexers.python import PythonLexer

from components.messages import attachments, markdown
from components.messages.exact import attribute, exact, is_long
from components.messages.exchanges import exchanges
from components.messages.json_tree import json_tree
from graphstep import views
from graphstep.common.phrases import counted, duration, short_name, size


def render(template: str, /, **values: object) -> str:
    return _TEMPLATES.get_template(f"{template}.html").render(values)


def literal(text: str) -> str:
    """`text` as Markdown that shows just that text, for the label of a Streamlit widget."""
    return re.sub(r"([!-/:-@\[-`{-~])", r"\\\1", " ".join(text.split()))


def ago(timestamp: float) -> str:
    minutes = int(time.time() - timestamp) // 60
    if minutes < 1:
        return "just now"
    if minutes < 60:
        return f"{counted(minutes, 'minute')} ago"
    if minutes < 24 * 60:
        return f"{counted(minutes // 60, 'hour')} ago"
    return time.strftime("%Y-%m-%d %H:%M", time.localtime(timestamp))


def choices_of(entry: views.Field) -> dict[str, str]:
    """The label of each choice that a field offers, by the choice as JSON."""
    values = (True, False) if entry.kind == "boolean" else entry.choices
    return {compact(each): each if isinstance(each, str) else compact(each) for each in values}


def own_title(title: str) -> str:
    """A fork's title without that of its source, which it begins with unless it was renamed."""
    return title.rpartition(" ↳ ")[2]


def shown(node: str) -> str:
    """A node's name as the diagram has it."""
    outer, slash, own = node.rpartition("/")
    return outer + slash + {views.START: "START", views.END: "END"}.get(own, own)


def pretty(value: views.Json) -> str:
    return json.dumps(value, ensure_ascii=False, indent=2)


def compact(value: views.Json) -> str:
    return json.dumps(value, ensure_ascii=False)


def _quoted_code(text: str) -> Markup:
    """Escaped text, with the names that our messages put in backticks set as code."""
    return Markup(re.sub(r"`([^`\n]+)`", _as_code, str(escape(text))))


def _as_code(quoted: re.Match[str]) -> str:
    """Code that may not fit on a phone's line can break after its punctuation."""
    code = quoted[1] if len(quoted[1]) < 28 else re.sub(r"[(_./]", r"\g<0><wbr>", quoted[1])
    return f"<code>{code}</code>"


def _clipped(text: str) -> str:
    """A refusal quotes what it refuses, which a damaged link can make a page long."""
    return re.sub(r"(\S{200})\S{40,}(\S{20})", r"\1…\2", text)


def _python_lines(code: str) -> list[Markup]:
    coloured = highlight(code, PythonLexer(stripnl=False), HtmlFormatter(nowrap=True))
    return [Markup(line) for line in coloured.removesuffix("\n").split("\n")]


_TEMPLATES = Environment(
    loader=FileSystemLoader(Path(__file__).parent / "templates"),
    autoescape=True,
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
    auto_reload=False,
)
_TEMPLATES.globals["roles"] = {
    "human": "User",
    "ai": "Model",
    "tool": "Tool result",
    "system": "System",
}
_TEMPLATES.filters.update(
    shown=shown,
    short=short_name,
    counted=counted,
    duration=duration,
    size=size,
    ago=ago,
    file_name=lambda path: Path(path).name,
    own_title=own_title,
    choices=choices_of,
    pretty=pretty,
    compact=compact,
    exact=exact,
    attribute=attribute,
    markdown=markdown.markdown,
    json_tree=json_tree,
    exchanges=lambda messages, first: exchanges(enumerate(messages, first)),
    address=attachments.address_of,
    clipped=_clipped,
    quoted_code=_quoted_code,
    python_lines=_python_lines,
)
_TEMPLATES.tests.update(
    long=is_long,
    link=markdown.is_link,
    picture=attachments.is_picture,
    formattable=lambda text: len(text) <= markdown.LONGEST,
)
