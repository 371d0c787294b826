"""Reasoning and attachments are read from every provider's spelling."""

import copy

import pytest
from langchain_core.messages import AIMessage, HumanMessage, ToolMessage

from graphstep.analysis.content import WITHHELD
from graphstep.analysis.messages import message_view
from graphstep.analysis.values import conversation_in, page_of
from graphstep.views import Attachment

DATA = "aGVsbG8x" * 100
URI = f"data:image/png;base64,{DATA}"
DONE = {"type": "text", "text": "Done."}
SUMMARY = {"type": "reasoning", "id": "r", "summary": [{"type": "summary_text", "text": "Why"}]}


@pytest.mark.parametrize(
    ("blocks", "extras"),
    [
        ([SUMMARY], {}),
        ([{"type": "reasoning", "reasoning": "Why"}], {}),
        ([{"type": "reasoning", "summary": [], "content": [{"text": "Why"}]}], {}),
        ([{"type": "thinking", "thinking": "Why", "signature": "s"}], {}),
        ([{"type": "thinking", "thinking": [{"type": "text", "text": "Why"}]}], {}),
        ([{"type": "reasoning_content", "reasoning_content": {"text": "Why"}}], {}),
        ([], {"reasoning_content": "Why"}),
        ([], {"reasoning": "Why"}),
        ([], {"reasoning": SUMMARY}),
    ],
)
def test_reasoning_is_apart_from_the_text(blocks, extras):
    message = AIMessage([*blocks, DONE], additional_kwargs=extras)
    before = copy.deepcopy(message)
    for form in (message, message.model_dump()):
        view = message_view(form)
        assert (view.reasoning, view.text) == ("Why", "Done.")
    assert message == before


def test_encrypted_reasoning_is_named_and_not_shown():
    view = message_view(AIMessage([{"type": "redacted_thinking", "data": DATA}, DONE]))
    assert (view.reasoning, view.text) == (WITHHELD, "Done.")


@pytest.mark.parametrize(
    "block",
    [
        {"type": "image", "base64": DATA, "mime_type": "image/png"},
        {"type": "image", "source_type": "base64", "data": DATA, "mime_type": "image/png"},
        {"type": "image", "source": {"type": "base64", "data": DATA, "media_type": "image/png"}},
        {"type": "image_url", "image_url": {"url": URI, "detail": "low"}},
        {"type": "image_url", "image_url": URI},
        {"type": "input_image", "image_url": URI},
        {"type": "media", "mime_type": "image/png", "data": DATA},
        {"image": {"format": "png", "source": {"bytes": b"hello1" * 100}}},
    ],
)
def test_an_inline_image_is_an_attachment(block):
    view = message_view(HumanMessage([block, DONE]))
    assert (view.attachments, view.text) == ((Attachment("image", "", "image/png", DATA),), "Done.")
    assert view.attachments[0].size == 600


def test_files_and_audio_are_named_and_state_shows_no_base64():
    pdf = {"filename": "a.pdf", "file_data": f"data:application/pdf;base64,{DATA}"}
    sound = {"type": "input_audio", "input_audio": {"data": DATA, "format": "wav"}}
    message = HumanMessage([{"type": "file", "file": pdf}, sound])
    assert message_view(message).attachments == (
        Attachment("file", "a.pdf", "application/pdf", DATA),
        Attachment("audio", "", "audio/wav", DATA),
    )
    assert page_of([message], 0).text.count("… (base64, 600 bytes)") == 2


@pytest.mark.parametrize("block", [{"type": "image_url", "image_url": 5}, {"type": [], "n": 5}])
def test_a_block_that_nobody_knows_shows_as_it_is(block):
    assert "5}" in message_view({"role": "user", "content": [block]}).text


def test_no_page_parts_a_result_from_its_call():
    calls = [{"name": "f", "args": {}, "id": str(n)} for n in range(3)]
    turn = [AIMessage("", tool_calls=calls), *(ToolMessage("", tool_call_id=n) for n in "012")]
    pages = [conversation_in({"messages": turn * 20}, None, page) for page in (2, 1, 0)]
    assert [page.messages[0].type for page in pages] == ["ai"] * 3
    assert [(page.first, len(page.messages)) for page in pages] == [(0, 20), (20, 28), (48, 32)]
