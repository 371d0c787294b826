"""What counts as a secret, and what scrubbing leaves."""

import collections
import json
import pickle
import random
import string
from urllib.parse import quote

import pytest
from pydantic import AnyUrl, BaseModel, PrivateAttr, SecretStr

from graphstep.common.secrets import (
    Secrets,
    holds_secret,
    is_secret,
    is_secret_name,
    secrets_in,
    secrets_of_variables,
)

KEY = "Zq7hush4Lm9Xw2Rt5Vb8"
SECRET_NAMES = """api_key OPENAI_API_KEY authToken db-password apikey api_key_openai db_pass
    OPENAI_API_KEY_BACKUP access_tokens private_key_pem accesstoken cookies PGPASSWORD token
    clientSecret x-api-key Authorization github_pat aws_secret_access_key password2 tavilyApiKey"""
HARMLESS = {
    "text_key": "content",
    "sort_key": "created_at",
    "sort_keys": ["created_at", "amount_due"],
    "partition_key": "9f8b2c1e-77aa-4c1d-9d2e-0a1b2c3d4e5f",
    "prompt_cache_key": "a81f9c02",
    "s3_key": "reports/2024/q1.pdf",
    "key": "user-42",
    "key_points": ["x9y8z7w6"],
    "max_token": 500,
    "max_tokens": 500,
    "token_count": 3,
    "tokens": ["hello", "world"],
    "eos_token": "</s>",
    "next_page_token": "CAUQAA9x",
    "first_pass": "draft",
    "password_min_length": 8,
    "api_key_env": "OPENAI_API_KEY",
    "auth_type": "bearer",
    "auth_message": "Please log in first!",
    "keyword": "x9y8z7w6",
    "author": "ada1815",
    "secretary": "Grace",
    "url": "https://example.com/search?q=token&sort_key=date&page=2",
    "remote": "ssh://git@example.com/a.git",
    "prompt": "Never give a password: ask Ann. Bearer bonds are risk-free-in-the-long-run.",
    "template": '{"api_key": "<your key>", "password": "${PASSWORD}"}',
    "code": "connect(password=password, api_key=os.environ['KEY'], token=get_token())",
    "properties": {"password": {"type": "string", "title": "Password"}},
    "required": ["password", "email"],
    "package": "sk-learn-compatible-estimators",
}
TEXTS = [
    "https://mcp.example/mcp/?tavilyApiKey={}&page=2",
    "https://maps.example/a?key={}",
    "https://blob.example/a?sv=2024&sig={}",
    "https://{}@git.example/a.git",
    "postgres://me:{}@host/db",
    "redis://:{}@host",
    "host=db user=me password={} port=5",
    "AccountName=a;AccountKey={};Suffix=b",
    "sent Bearer {}.",
    "Authorization: Basic {}",
    "x-api-key: {}",
    "Client(api_key='{}', retries=2)",
    '{{"outer": {{"token": "{}"}}}}',
    '"{{\\"password\\": \\"{}\\"}}"',
    "-----BEGIN RSA PRIVATE KEY-----\n{}\n-----END RSA PRIVATE KEY-----",
    "https://hooks.slack.com/services/{}",
]


@pytest.mark.parametrize("name", SECRET_NAMES.split())
def test_a_name_marks_any_text_as_a_secret_but_not_its_absence(name):
    assert is_secret_name(name) and is_secret(name, "swordfish")
    assert not any(is_secret(name, value) for value in (None, "", False, {}, "${KEY}"))


@pytest.mark.parametrize(("name", "value"), HARMLESS.items())
def test_harmless_values_are_left_alone(name, value):
    assert not is_secret_name(name) and not holds_secret(value, name)
    assert Secrets().scrub_data({name: value}) == {name: value}


@pytest.mark.parametrize("name", ["maps_key", "auth_header", "token_github", "keys"])
def test_under_a_doubtful_name_the_value_decides(name):
    assert is_secret(name, KEY) and is_secret(name, [KEY]) and not is_secret(name, "userName")


@pytest.mark.parametrize("text", TEXTS)
def test_a_text_gives_its_secret_away_and_keeps_the_rest(text):
    assert is_secret("anything", text.format(KEY))
    assert Secrets().scrub(text.format(KEY)) == text.format("<secret>")
    assert not is_secret("anything", text.format("<secret>"))


@pytest.mark.parametrize("key", [f"sk-proj-{KEY}", f"ghp_{KEY}", f"eyJ{KEY}.eyJ{KEY}.{KEY}"])
def test_a_vendors_key_needs_no_name(key):
    assert Secrets().scrub(f"Wrong key ({key}), sorry") == "Wrong key (<secret>), sorry"


class Client:
    __slots__ = ("_session", "itself")

    def __init__(self, session):
        self._session, self.itself = session, self

    @property
    def api_key(self):
        raise AssertionError("Looking must run none of an object's code.")


class Account(BaseModel):
    _token: str = PrivateAttr(KEY)


@pytest.mark.parametrize(
    "value",
    [
        [{"servers": [{"authorization_token": KEY}]}],
        [("Authorization", f"Bearer {KEY}")],
        [(b"x-api-key", KEY.encode())],
        [{"name": "X-Api-Key", "value": KEY}],
        ["server", "--api-key", KEY, "--verbose"],
        {"cookie": f"theme=dark; sid={KEY}"},
        {"plain": SecretStr(KEY)},
        collections.namedtuple("Login", "host user password")("h", "u", KEY),
        AnyUrl(f"postgres://me:{KEY}@host/db"),
        Client({"headers": {"Authorization": f"Token {KEY}"}}),
        Account(),
    ],
)
def test_a_secret_is_found_wherever_it_stands(value):
    assert KEY in set(secrets_in(value))


def test_variables_are_judged_by_the_same_rule():
    variables = {
        "PWD": "/home/ada/project2024x",
        "PARTITION_KEY": "customer_email",
        "OLLAMA_API_KEY": "ollama",
        "GOOGLE_APPLICATION_CREDENTIALS": "/etc/keys/account.json",
        "DATABASE_URL": "postgres://me:pw1x2y3z@host/db",
        "MAPS_KEY": KEY,
    }
    assert secrets_of_variables(variables) == {KEY, "pw1x2y3z"}


def test_a_known_secret_is_scrubbed_however_it_is_quoted():
    dice = random.Random(1)
    quotings = [str, repr, ascii, json.dumps, quote, lambda text: repr(text.encode())]
    quotings += [lambda text: json.dumps(json.dumps(text)), lambda text: repr(json.dumps(text))]
    for _ in range(100):
        secret = "hush" + "".join(dice.choices(string.punctuation + "ä€😀 \n", k=6)) + "hush"
        secrets = Secrets([secret, secret[:7]])
        for quoting in quotings:
            assert "hush" not in secrets.scrub(quoting(f"before {secret} after"))
        assert json.loads(secrets.scrub(json.dumps([secret, 1]))) == ["<secret>", 1]


def test_scrubbing_keeps_the_structure_of_data():
    secrets = Secrets(["content", KEY, KEY[::-1]])
    data = {"content": ["content", "contented", 3], KEY: 1, KEY[::-1]: 2, "auth": ["me", "pw"]}
    assert secrets.scrub_data(data) == {
        "content": ["<secret>", "contented", 3],
        "<secret>": 1,
        "<secret> 3": 2,
        "auth": ["<secret>", "<secret>"],
    }


def test_masked_bytes_can_still_be_read():
    secrets, data = Secrets([KEY, "collections"]), pickle.dumps(collections.deque([f"a {KEY}"]))
    assert secrets.occur_in(data) and not secrets.occur_in(secrets.mask(data))
    assert pickle.loads(secrets.mask(data)) == collections.deque([f"a {'*' * len(KEY)}"])
