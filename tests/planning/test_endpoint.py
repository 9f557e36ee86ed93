"""Which model a config names. Nothing here makes a request."""

import sys

import pytest

from hermes_tui.model.errors import Broken, Missing
from hermes_tui.planning.endpoint import ThroughHermes, find_model
from hermes_tui.planning.jobs import SPECIFY

ONE, TWO = "http://127.0.0.1:8001/v1", "http://127.0.0.1:8002/v1"
MAIN = f"model: {{provider: custom, default: big, base_url: '{ONE}', api_key: main-key}}\n"
NAMED = f"custom_providers: [{{name: My Box, base_url: '{TWO}', key_env: SAVED, model: own}}]\n"
DOTENV = """\ufeff# keys\r
export SAVED="saved-key"  # mine\r
EMPTY=\r
OPENAI_API_KEY=openai-key\r
"""


def slot(settings):
    return f"auxiliary: {{triage_specifier: {{{settings}}}}}\n"


@pytest.fixture
def find(home):
    def run(config):
        (home.root / "config.yaml").write_text(config)
        (home.root / ".env").write_text(DOTENV, "utf-8")
        return find_model(home, SPECIFY)

    return run


@pytest.mark.parametrize(
    ("config", "url", "model", "key"),
    [
        (MAIN, ONE, "big", "main-key"),
        (MAIN + slot("provider: auto, model: small, base_url: ''"), ONE, "small", "main-key"),
        (MAIN + slot("model: auto, api_key: stray"), ONE, "big", "main-key"),
        (MAIN + slot(f"base_url: '{ONE}/'"), ONE, "big", "main-key"),
        (MAIN + slot(f"base_url: '{TWO}', model: small"), TWO, "small", None),
        (slot(f"base_url: '{TWO}/chat/completions', api_key: '${{SAVED}}'"), TWO, "", "saved-key"),
        (slot(f"provider: deepseek, base_url: '{TWO}', api_key: k"), TWO, "", "k"),
        (slot(f"provider: openai, base_url: '{TWO}', model: m"), TWO, "m", None),
        (slot("provider: openai, model: m"), "https://api.openai.com/v1", "m", "openai-key"),
        (NAMED + slot("provider: 'custom:my-box'"), TWO, "own", "saved-key"),
        (
            f"providers: {{box: {{api: '{TWO}'}}}}\nmodel: {{provider: box, default: m}}",
            TWO,
            "m",
            None,
        ),
    ],
)
def test_a_key_goes_with_its_own_endpoint_only(find, config, url, model, key):
    found = find(config)
    assert (str(found.url), found.model) == (f"{url}/chat/completions", model)
    assert (found.key and found.key.header()) == (key and f"Bearer {key}")
    assert "-key" not in repr(found)


@pytest.mark.parametrize(
    "config",
    [
        f"model: {{provider: nous, default: big, base_url: '{ONE}'}}",
        "model: {provider: openrouter, default: big}",
        "model: big",
        MAIN + slot("provider: anthropic"),
        slot(f"base_url: '{TWO}', api_mode: codex_responses"),
        slot("base_url: 'http://127.0.0.1:8002/anthropic', model: m"),
    ],
)
def test_logins_and_other_protocols_are_left_to_hermes(find, config, monkeypatch):
    with pytest.raises(Missing, match=r"Only Hermes can reach .* set auxiliary.triage_specifier"):
        find(config)
    monkeypatch.setenv("HERMES_BIN", sys.executable)
    assert isinstance(find(config), ThroughHermes)


@pytest.mark.parametrize(
    ("config", "words"),
    [
        ("", "No model is set up"),
        (slot("base_url: '127.0.0.1:8001'"), "must be an address"),
        (slot("base_url: 'http://me:secret@127.0.0.1:8001'"), "no login"),
        (slot(f"base_url: '{ONE}', api_key: '${{UNSET}}'"), "UNSET, which is not set"),
        (slot(f"base_url: '{ONE}', api_key: 'secret é'"), "odd character"),
        (slot(f"base_url: '{ONE}', timeout: soon"), "must be a number"),
        (slot(f"base_url: '{ONE}', extra_body: [1]"), "keys and values"),
    ],
)
def test_a_bad_setting_is_named(find, config, words):
    with pytest.raises((Missing, Broken), match=words) as caught:
        find(config)
    assert "secret" not in str(caught.value)
