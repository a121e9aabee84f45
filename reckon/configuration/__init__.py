"""The files that `--config` names, into the settings that a round records."""

from collections.abc import Iterator, Sequence

from reckon.configuration import kueue, own, volcano
from reckon.configuration.section import Section
from reckon.connectors.input_error import InputError
from reckon.connectors.manifests import Document, read_documents
from reckon.connectors.manifests.files import read_bytes
from reckon.events.settings import Settings


def read_settings(paths: Sequence[str]) -> Settings:
    """Later files override earlier ones, in what they cover."""
    settings = Settings()
    for path in paths:
        documents = list(_unwrapped(read_documents([path])))
        if not documents:
            raise InputError(f"{path}:1: there is no configuration in this file")
        settings = settings_of(documents, settings)
    return settings


def settings_of(documents: Sequence[Document], earlier: Settings) -> Settings:
    for document in documents:
        earlier = _apply(document, earlier)
    return earlier


def is_configuration(document: Document) -> bool:
    """Whether it is a bare configuration of any of the three kinds."""
    body = document.body
    if "apiVersion" not in body:
        return "actions" in body or "tiers" in body
    ours = str(body["apiVersion"]).startswith((own.API_VERSION, f"{kueue.GROUP}/"))
    return ours and body.get("kind") == "Configuration"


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
    top, api_version = Section(document), str(document.body.get("apiVersion"))
    if api_version == own.API_VERSION:
        return own.apply(top, settings)
    if api_version.startswith(f"{kueue.GROUP}/"):
        return kueue.apply(top, settings)
    if "actions" in top or "tiers" in top:
        return volcano.apply(top, settings)
    cause = f"expected apiVersion {own.API_VERSION}, or Volcano's or Kueue's configuration"
    raise document.error(cause, ("apiVersion",))
