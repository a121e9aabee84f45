"""The files that `--config` names, into the settings that a round records."""

import logging
from collections.abc import Iterator, Sequence
from typing import Annotated, Literal

import msgspec
from msgspec.structs import replace

from reckon.connectors.input_error import InputError
from reckon.connectors.manifests import Document, read_documents
from reckon.connectors.manifests.duration import parse_duration
from reckon.connectors.manifests.files import read_bytes
from reckon.events.settings import Policy, Settings

logger = logging.getLogger(__name__)

API_VERSION = "reckon.dev/v1alpha1"
Name = Annotated[str, msgspec.Meta(min_length=1)]


class Configuration(msgspec.Struct, rename="camel", forbid_unknown_fields=True):
    api_version: Literal["reckon.dev/v1alpha1"]
    kind: Literal["Configuration"]
    scheduler_names: Annotated[tuple[Name, ...], msgspec.Meta(min_length=1)] | None = None
    placement: Policy | None = None
    repair_timeout: str | int | None = None
    binding_timeout: str | int | None = None
    round_size: Annotated[int, msgspec.Meta(ge=1, le=100_000)] | None = None


def read_settings(paths: Sequence[str]) -> Settings:
    """Later files override earlier ones, key by key."""
    settings = Settings()
    for path in paths:
        documents = list(_unwrapped(read_documents([path])))
        if not documents:
            raise InputError(f"{path}:1: there is no configuration in this file")
        for document in documents:
            settings = _apply(document, settings)
    return settings


def _unwrapped(documents: Sequence[Document]) -> Iterator[Document]:
    for document in documents:
        if document.body.get("kind") != "ConfigMap":
            yield document
            continue
        data = document.body.get("data")
        for key, text in data.items() if isinstance(data, dict) else ():
            if not isinstance(text, str):
                raise document.error(f"data[{key}]: expected text", ("data", key))
            # Padded, so that an error's line is the file's where the value is a `|` block.
            padded = "\n" * document.line(("data", key)) + text
            yield from read_bytes(padded.encode(), document.source)


def _apply(document: Document, settings: Settings) -> Settings:
    body = document.body
    if "actions" in body or "tiers" in body:
        logger.warning("%s: Volcano's actions and plugins are not honoured yet", document.source)
        return settings
    if str(body.get("apiVersion")).startswith("config.kueue.x-k8s.io/"):
        logger.warning("%s: Kueue's Configuration is not honoured yet", document.source)
        return settings
    if body.get("apiVersion") != API_VERSION:
        cause = f"expected apiVersion {API_VERSION}, or Volcano's or Kueue's configuration"
        raise document.error(cause, ("apiVersion",))
    try:
        given = msgspec.convert(body, Configuration)
    except msgspec.ValidationError as error:
        raise document.invalid(error) from error
    changes = {
        "scheduler_names": given.scheduler_names,
        "placement": given.placement,
        "repair_timeout_ms": _duration(document, "repairTimeout", least_ms=0),
        "binding_timeout_ms": _duration(document, "bindingTimeout", least_ms=1),
        "round_size": given.round_size,
    }
    return replace(settings, **{key: value for key, value in changes.items() if value is not None})


def _duration(document: Document, key: str, least_ms: int) -> int | None:
    if key not in document.body:
        return None
    try:
        duration_ms = parse_duration(str(document.body[key]))
    except ValueError as error:
        raise document.error(f"{key}: {error}", (key,)) from error
    if duration_ms < least_ms:
        raise document.error(f"{key}: must be more than 0", (key,))
    return duration_ms
