"""Pictures of the pages other than the Debugger."""

from __future__ import annotations

import re

from bench.screenshot.studio import Studio


def gallery(studio: Studio) -> None:
    page = studio.visit("/", 660)
    page.get_by_role("searchbox").or_(page.get_by_role("textbox")).fill("coupon")
    page.keyboard.press("Enter")
    studio.sees("A coupon behind a check")
    studio.shoot()


def models(studio: Studio) -> None:
    page = studio.debug("weather_agent", 760)
    page.get_by_role("button", name="Model: offline").click()
    page.get_by_role("dialog").get_by_text("Ollama", exact=True).click()
    studio.sees("Base URL")
    page.get_by_role("textbox", name="Model", exact=True).fill("qwen3:8b")
    page.keyboard.press("Tab")
    studio.shoot("[role=dialog]")


def lab(studio: Studio) -> None:
    page = studio.visit("/middleware?preset=production", 880)
    page.get_by_role("button", name="Show it happening").first.click()
    studio.sees("swallowed")
    studio.narrow_the_diagram(0.38)
    page.get_by_role("button", name="Fit").click()
    studio.shoot()


def orders(studio: Studio) -> None:
    page = studio.visit("/middleware?preset=production", 820)
    page.locator(".gs-lab").get_by_role("tab", name="Orders").click()
    studio.button("Try every order").click()
    page.get_by_role("region", name="Outcomes").wait_for(timeout=120_000)
    studio.shoot()


def builder(studio: Studio) -> None:
    """The ticket router, made in the five steps of builder.md."""
    page = studio.visit("/builder?start=blank", 720)
    editor = page.get_by_role("complementary", name="Editor")

    def settle() -> None:
        page.locator(".gs-builder:not([data-waiting])").wait_for()

    def write(label: str, text: str) -> None:
        editor.get_by_label(label, exact=True).last.fill(text)
        page.keyboard.press("Tab")
        settle()

    def add(kind: str, name: str) -> None:
        page.get_by_role("button", name=re.compile("(Add|Insert) a node")).click()
        page.get_by_role("button", name=kind).click()
        editor.get_by_label("Name", exact=True).and_(page.locator(":focus")).wait_for()
        page.keyboard.type(f"{name}\n")
        page.locator(f"[data-node={name}][aria-pressed=true]").wait_for()

    def select_classify() -> None:
        page.locator("[data-node=classify]").click()
        editor.get_by_label("Prompt", exact=True).wait_for()

    add("Call the model", "classify")
    write("Prompt", "Sort this ticket: {ticket}")
    page.get_by_role("button", name="Add ticket as an input").first.click()
    page.get_by_role("button", name="Or have it fill in fields").click()
    write("Field", "category")
    write("Choices", "billing, other")
    for name, reply in (("billing", "Billing has your ticket."), ("human", "A person will write.")):
        select_classify()
        add("Set fields", name)
        write("Field", "reply")
        write("Value", f'"{reply}"')
    select_classify()
    write("Condition for billing", 'category == "billing"')
    studio.sees("Ready to run")
    studio.shoot()


def experiments(studio: Studio) -> None:
    page = studio.visit("/experiments", 720)
    page.get_by_role("button", name="A graph against an agent").click()
    page.get_by_role("status").filter(has_text="finished").wait_for()
    studio.shoot()
