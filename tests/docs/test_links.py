"""The manual's links lead somewhere, and each page opens with an example."""

import re

import pytest

from bench.app import ROOT
from bench.manual import IMAGES, PAGES
from bench.screenshot.scenes import SCENES


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_to_files_and_headings(page):
    for file, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)", page.read_text("utf-8")):
        target = page.parent / file if file else page
        assert target.exists(), file
        if anchor:
            headings = re.findall(r"(?m)^#+ (.*)", target.read_text("utf-8").lower())
            assert anchor in [re.sub(r"[^\w -]", "", each).replace(" ", "-") for each in headings]


def test_the_readme_lists_every_page():
    readme = PAGES[0].read_text(encoding="utf-8")
    assert [page.name for page in PAGES[1:] if f"({page.relative_to(ROOT)}" not in readme] == []


def test_each_picture_is_shown_and_can_be_retaken():
    texts = "".join(page.read_text(encoding="utf-8") for page in PAGES)
    files = {file.name: file.stat().st_size for file in IMAGES.iterdir()}
    assert set(files) == set(re.findall(r"images/([\w.-]+)\)", texts)) == set(SCENES)
    assert sum(files.values()) < 4_000_000


NOT_FOR_USERS = {"architecture.md", "screens.md", "stored-formats.md", "performance.md"}


@pytest.mark.parametrize(
    "page", [page for page in PAGES[2:] if page.name not in NOT_FOR_USERS], ids=lambda p: p.name
)
def test_a_picture_or_real_output_comes_before_the_first_table(page):
    opening = page.read_text(encoding="utf-8").partition("\n|")[0]
    assert re.search(r"(?m)^(!\[|```text|\$ .*\n[^$`])", opening)
