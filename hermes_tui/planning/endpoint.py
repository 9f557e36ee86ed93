"""Finds the model for a job in Hermes's config: an endpoint that we can call, or Hermes itself."""

import re
from collections.abc import Mapping
from typing import Any, NamedTuple

import httpx

from hermes_tui.model.errors import Broken, Missing
from hermes_tui.model.token import Token
from hermes_tui.planning.jobs import Job
from hermes_tui.store.config import Config, read_variables, read_yaml
from hermes_tui.store.hermes_binary import find_hermes
from hermes_tui.store.home import Home

_FOLLOWS_MAIN = ("", "auto", "main")
_SELF_HOSTED = ("custom", "local", "ollama", "vllm", "llamacpp", "llama.cpp", "lmstudio")
_PUBLIC = {
    "openai": ("https://api.openai.com/v1", "OPENAI_API_KEY"),
    "openrouter": ("https://openrouter.ai/api/v1", "OPENROUTER_API_KEY"),
}
_OTHER_PROTOCOL = re.compile(r"/anthropic(/v1)?/?$|//api\.anthropic\.com|//api\.kimi\.com/coding")


class Endpoint(NamedTuple):
    url: httpx.URL
    model: str
    key: Token | None
    timeout: int
    extra_body: Mapping[str, Any]

    @property
    def host(self) -> str:
        """All of the address that is ever shown: the rest may hold a secret."""
        return self.url.netloc.decode()

    @property
    def name(self) -> str:
        return f"{self.model or 'the model'} at {self.host}"


class ThroughHermes(NamedTuple):
    binary: str
    name: str
    timeout: int


class _Source(NamedTuple):
    """Where one section of the config says that a model is served."""

    url: str
    model: str
    section: Config


def find_model(home: Home, job: Job) -> Endpoint | ThroughHermes:
    settings = _Settings(home)
    slot, main = settings.section(job.slot), settings.section("model")
    provider = slot.text("provider").lower()
    timeout = max(0, settings.config.number(f"{job.slot}.timeout") or 0) or job.timeout
    model = "" if slot.text("model").lower() == "auto" else slot.text("model")
    shared = settings.source(main)
    if slot.text("base_url") or provider not in (*_FOLLOWS_MAIN, "custom"):
        source = settings.source(slot, any_provider=bool(slot.text("api_key")))
    else:
        source, provider = shared, main.text("provider")
    if source and _speaks_chat(source, slot):
        url, key = _address(source), settings.key(source)
        if shared and _origin(shared.url) == _origin(source.url):
            key, model = key or settings.key(shared), model or source.model or shared.model
        if key or not _public_key_name(source.url):  # else Hermes may hold a login for it
            extra_body = _extra_body(settings.config, job.slot)
            return Endpoint(url, model or source.model, key, timeout, extra_body)
    way_out = (
        f"set {job.slot}.base_url, model and api_key in {settings.config.path} "
        "to an OpenAI-compatible endpoint"
    )
    model = model or _model(main) or settings.bare_model
    if provider in _FOLLOWS_MAIN and not model and not source:
        raise Missing(f"No model is set up to {job.verb} a task; {way_out}.")
    name = model or "the model"
    name += "" if provider in _FOLLOWS_MAIN else f" ({provider})"
    if binary := find_hermes(home):
        return ThroughHermes(binary, name, timeout)
    raise Missing(f"Only Hermes can reach {name}, and there is no Hermes here; {way_out}.")


class _Settings:
    """A profile's config, with the variables of its `.env` over ours, as Hermes reads it."""

    def __init__(self, home: Home) -> None:
        folder = home.profile_dir()
        self._env = read_variables(home)
        self.config = Config(folder / "config.yaml", read_yaml(folder / "config.yaml"), self._env)
        model = self.config.get("model")
        self.bare_model = model if isinstance(model, str) else ""

    def section(self, key: str) -> Config:
        return self._wrapped(self.config.get(key))

    def source(self, section: Config, *, any_provider: bool = False) -> _Source | None:
        """None where the provider has a login or a protocol that only Hermes knows."""
        provider, url = section.text("provider").lower(), section.text("base_url")
        if not url and (named := self._named(provider.removeprefix("custom:"))):
            url = named.text("base_url") or named.text("api") or named.text("url")
            return _Source(url, _model(section) or _model(named), named)
        if provider in _PUBLIC:
            url = url or _PUBLIC[provider][0]
        plain = provider.partition(":")[0] in (*_FOLLOWS_MAIN, *_SELF_HOSTED, *_PUBLIC)
        return _Source(url, _model(section), section) if url and (plain or any_provider) else None

    def key(self, source: _Source) -> Token | None:
        """The key written beside the address, or a public provider's own variable for its host."""
        section, path = source.section, self.config.path
        variable = section.text("key_env") or section.text("api_key_env")
        secret = section.text("api_key") or self._env.get(variable or _public_key_name(source.url))
        secret = (secret or "").strip()
        if unset := re.search(r"\$\{(\w+)\}", secret):
            raise Missing(f"{path} takes a key from {unset[1]}, which is not set; set it in .env.")
        if not re.fullmatch(r"[!-~]*", secret):
            raise Broken(
                f"The model's key holds a space or an odd character; correct it in {path}."
            )
        return Token(secret, path) if secret else None

    def _named(self, name: str) -> Config | None:
        listed, keyed = self.config.get("custom_providers"), self.config.get("providers")
        if isinstance(keyed, dict) and name in keyed and name not in _PUBLIC:
            entry = self._wrapped(keyed[name])
            if any(map(entry.text, ("base_url", "api", "url"))):
                return entry
        entries = map(self._wrapped, listed if name and isinstance(listed, list) else ())
        return next((e for e in entries if e.text("name").lower().replace(" ", "-") == name), None)

    def _wrapped(self, tree: object) -> Config:
        return Config(self.config.path, tree if isinstance(tree, dict) else {}, self._env)


def _model(section: Config) -> str:
    name = section.text("default") or section.text("model") or section.text("default_model")
    return "" if name.lower() == "auto" else name


def _speaks_chat(source: _Source, slot: Config) -> bool:
    mode = slot.text("api_mode") or source.section.text("api_mode")
    return mode == "chat_completions" or not (mode or _OTHER_PROTOCOL.search(source.url))


def _origin(url: str) -> tuple[str, bytes] | None:
    """None for what is not an address."""
    try:
        parts = httpx.URL(url)
        usable = parts.scheme in ("http", "https") and parts.host and (parts.port or 1) < 2**16
    except (httpx.InvalidURL, UnicodeError):
        return None
    return (parts.scheme, parts.netloc) if usable and not parts.userinfo else None


def _public_key_name(url: str) -> str:
    return next((name for own, name in _PUBLIC.values() if _origin(own) == _origin(url)), "")


def _address(source: _Source) -> httpx.URL:
    if _origin(source.url) is None:
        raise Broken(
            f"The model's base_url in {source.section.path} must be an address such as "
            "https://host/v1, with no login in it."
        )
    base = httpx.URL(source.url)
    path = base.path.rstrip("/").removesuffix("/chat/completions")
    return base.copy_with(path=f"{path}/chat/completions")


def _extra_body(config: Config, slot: str) -> dict[str, Any]:
    given = config.get(f"{slot}.extra_body") or {}
    if not isinstance(given, dict):
        raise Broken(f"{slot}.extra_body in {config.path} must hold keys and values.")
    effort = config.text(f"{slot}.reasoning_effort").lower()
    if effort in ("", "true"):
        return given
    off = effort in ("none", "false", "disabled")
    return {"reasoning": {"enabled": False} if off else {"enabled": True, "effort": effort}} | given
