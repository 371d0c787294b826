"""A model's Markdown as HTML. Raw HTML stays text, and nothing is fetched."""

from __future__ import annotations

import re
from collections.abc import Sequence
from functools import lru_cache

from markdown_it import MarkdownIt
from markdown_it.renderer import RendererHTML
from markdown_it.token import Token
from markdown_it.utils import EnvType, OptionsDict
from markupsafe import Markup
from pygments import highlight
from pygments.formatters.html import HtmlFormatter
from pygments.lexer import Lexer
from pygments.lexers import get_lexer_by_name
from pygments.util import ClassNotFound

from components.messages.exact import attribute, exact
from graphstep.common.base64_runs import without_base64

LONGEST = 50_000
"""Characters. A longer reply stays exact text."""

_LINK = re.compile(r"https?://|mailto:", re.IGNORECASE)
_PICTURE = re.compile(r"data:image/(png|jpeg|gif|webp);base64,")
_ANCHOR = Markup('<a href="{0}" title="{0}" target="_blank" rel="noopener noreferrer">')


@lru_cache(maxsize=256)
def markdown(text: str) -> Markup:
    return Markup(_PARSER.render(text))


def is_link(url: str) -> bool:
    """Whether a click may follow it. A relative one would lead into the app."""
    return bool(_LINK.match(url))


class _Parser(MarkdownIt):
    def validateLink(self, url: str) -> bool:
        return is_link(url) or bool(_PICTURE.match(url))


class _Renderer(RendererHTML):
    """Each method renders the tokens of its name."""

    def text(self, tokens: Sequence[Token], idx: int, options: OptionsDict, env: EnvType) -> str:
        return str(exact(tokens[idx].content))

    def link_open(self, tokens: Sequence[Token], idx: int, *_: object) -> str:
        url = str(tokens[idx].attrs["href"])
        return str(_ANCHOR.format(url)) if is_link(url) else "<a>"

    def image(self, tokens: Sequence[Token], idx: int, options: OptionsDict, env: EnvType) -> str:
        url, words = str(tokens[idx].attrs["src"]), tokens[idx].content
        if _PICTURE.match(url):
            return str(Markup('<img src="{}" alt="{}">').format(url, words or "An image"))
        return str(_ANCHOR.format(url) + f"Image: {words or url}" + Markup("</a>"))

    def fence(self, tokens: Sequence[Token], idx: int, options: OptionsDict, env: EnvType) -> str:
        code, language = tokens[idx].content, "".join(tokens[idx].info.split()[:1])
        lexer = _lexer(language.lower())
        shown = without_base64(code)
        body = Markup(highlight(shown, lexer, HtmlFormatter(nowrap=True))) if lexer else shown
        block = Markup(
            '<div class="gs-fence"><pre tabindex="0">{}</pre><button type="button" class="gs-copy"'
            ' data-copy="{}" aria-label="Copy the code" title="Copy"></button></div>'
        )
        return str(block.format(body, attribute(code)))

    code_block = fence

    def heading_open(self, tokens: Sequence[Token], idx: int, *_: object) -> str:
        """A reply's headings are no part of the page's outline."""
        return f'<p data-heading="{tokens[idx].tag}">'

    def heading_close(self, *_: object) -> str:
        return "</p>"

    def table_open(self, *_: object) -> str:
        return '<div class="gs-grid" tabindex="0" role="group" aria-label="Table"><table>'

    def table_close(self, *_: object) -> str:
        return "</table></div>"


@lru_cache(maxsize=64)
def _lexer(language: str) -> Lexer | None:
    try:
        return get_lexer_by_name(language, stripnl=False)
    except ClassNotFound:
        return None


_PARSER = _Parser("js-default", {"html": False, "breaks": True}, renderer_cls=_Renderer)
