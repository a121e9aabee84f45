"""YAML and JSON as people save them, read as kubectl reads them, with a line for every field."""

from reckon.connectors.manifests.document import Document, FieldPath
from reckon.connectors.manifests.files import read_documents

__all__ = ["Document", "FieldPath", "read_documents"]
