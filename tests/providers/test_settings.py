"""What a user may type or set, and which key goes where."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from graphstep.errors import InputError
from graphstep.models.providers.choice import PRESETS, ModelChoice, endpoint_of
from graphstep.models.providers.environment import Environment

HERE, THERE = "http://127.0.0.1:1/v1", "http://127.0.0.1:2/v1"
OPENAI, DEEPSEEK = PRESETS["openai"].base_url, PRESETS["deepseek"].base_url


@pytest.mark.parametrize("end", ["", "/", " \n", "/chat/completions"])
def test_a_base_url_has_one_spelling(end):
    assert ModelChoice("m", f" HTTP://LocalHost:11434/v1{end}").preset is PRESETS["ollama"]


@settings(derandomize=True, max_examples=200, database=None)
@given(st.text("htp:/[]@?#.ab1 ", max_size=12))
def test_any_base_url_is_refused_or_settles(rest):
    try:
        once = endpoint_of(f"http://{rest}")
    except InputError:
        return
    assert endpoint_of(once) == once and "?" not in once


@pytest.mark.parametrize(
    ("fields", "words"),
    [
        ({"base_url": "localhost:8080"}, "should look like"),
        ({"base_url": "http://me:hunter2@localhost/v1"}, "cannot hold a password"),
        ({"base_url": f"{HERE}?key=hunter2"}, "cannot hold a password"),
        ({"key": "hunter2 hunter2"}, "Copy it again"),
        ({"key": "hunter2…"}, "Copy it again"),
        ({"extra_body": {"auth": {"api_key": "hunter2"}}}, "cannot hold `api_key`"),
        ({"timeout": 0}, "time-out"),
        ({"retries": 11}, "retries"),
    ],
)
def test_a_bad_setting_is_refused_without_quoting_a_secret(fields, words):
    with pytest.raises(InputError, match=words) as refusal:
        ModelChoice("m", **{"base_url": HERE} | fields)
    assert "hunter2" not in str(refusal.value)


def test_a_pasted_key_is_trimmed_and_never_printed():
    choice = ModelChoice("m", HERE, key=" hunter2\n")
    assert choice.key == "hunter2" and "hunter2" not in repr(choice)


def test_a_name_gives_a_preset_or_a_provider_of_langchain():
    assert ModelChoice.named("ollama:qwen3:8b") == ModelChoice(
        "qwen3:8b", PRESETS["ollama"].base_url
    )
    assert ModelChoice.named("anthropic:some") == ModelChoice("some", provider="anthropic")
    with pytest.raises(InputError, match="provider:model"):
        ModelChoice.named("some")


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig"])
def test_the_shell_and_an_env_file_describe_a_model(tmp_path, encoding):
    text = f'LLM_MODEL=file\r\nexport LLM_BASE_URL="{HERE}/"\r\nLLM_EXTRA_BODY={{"top_k": 3}}\r\n'
    (tmp_path / ".env").write_bytes(text.encode(encoding))
    environment = Environment(({"LLM_MODEL": "shell", "LLM_API_KEY": "k"}, tmp_path / ".env"))
    assert environment.choice() == ModelChoice("shell", HERE, extra_body={"top_k": 3})
    assert environment.key_for(environment.choice()) == ("LLM_API_KEY", "k")


def test_a_key_alone_describes_no_model_and_a_bad_variable_is_named():
    assert Environment(({"OPENAI_API_KEY": "k"},)).choice() is None
    with pytest.raises(InputError, match="LLM_EXTRA_BODY is not valid JSON"):
        Environment(({"LLM_MODEL": "m", "LLM_EXTRA_BODY": "{top_k: 3}"},)).choice()


@pytest.mark.parametrize(
    ("sources", "keys"),
    [
        ([{"OPENAI_API_KEY": "k"}], {OPENAI: "k"}),
        ([{"OPENAI_API_KEY": "k", "OPENAI_BASE_URL": HERE}], {HERE: "k"}),
        ([{"OPENAI_API_KEY": "k", "LLM_BASE_URL": HERE}], {OPENAI: "k"}),
        ([{"OPENAI_API_KEY": "k"}, {"OPENAI_BASE_URL": HERE}], {OPENAI: "k"}),
        ([{"LLM_API_KEY": "k"}], {}),
        ([{"LLM_API_KEY": "k", "LLM_MODEL": "m"}], {OPENAI: "k"}),
        ([{"DEEPSEEK_API_KEY": "k", "OPENAI_API_KEY": " "}], {DEEPSEEK: "k"}),
        (
            [
                {"LLM_API_KEY": "a", "LLM_BASE_URL": HERE},
                {"LLM_API_KEY": "b", "LLM_BASE_URL": THERE},
            ],
            {HERE: "a", THERE: "b"},
        ),
    ],
)
def test_a_key_is_found_only_for_its_own_endpoint(sources, keys):
    environment = Environment(tuple(sources))
    urls = (HERE, THERE, OPENAI, DEEPSEEK)
    found = {url: environment.key_for(ModelChoice("m", url)) for url in urls}
    assert {url: key[1] for url, key in found.items() if key} == keys


@pytest.mark.parametrize(
    ("place", "variable"),
    [
        ("https://api.deepseek.com", "DEEPSEEK_API_KEY"),
        ("https://dashscope-intl.aliyuncs.com/compatible-mode/v1", "DASHSCOPE_API_KEY"),
        ("https://ws-1.us-east-1.maas.aliyuncs.com/compatible-mode/v1", "DASHSCOPE_API_KEY"),
        ("https://api.moonshot.ai/v1", "MOONSHOT_API_KEY"),
        ("https://api.z.ai/api/paas/v4", "ZAI_API_KEY"),
        (PRESETS["glm"].base_url, "ZAI_API_KEY"),
        (PRESETS["glm"].base_url, "ZHIPUAI_API_KEY"),
        ("google_genai", "GOOGLE_API_KEY"),
        ("google_genai", "GEMINI_API_KEY"),
        ("mistralai", "MISTRAL_API_KEY"),
        ("anthropic", "ANTHROPIC_API_KEY"),
    ],
)
def test_a_providers_key_is_found_where_its_own_client_reads_it(place, variable):
    choice = ModelChoice("m", place) if "/" in place else ModelChoice("m", provider=place)
    environment = Environment(({variable: "k"},))
    assert environment.key_for(choice) == (variable, "k")
    if "/" in place:
        host = place.split("/")[2]
        for alike in (place.replace(host, f"{host}.example"), place.replace("https", "http")):
            assert environment.key_for(ModelChoice("m", alike)) is None
