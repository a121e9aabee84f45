"""One rule's answer to one AdmissionReview. Nothing here has an effect, so dry runs are safe."""

import logging
import traceback
from base64 import b64encode
from collections.abc import Iterator
from typing import Any

import msgspec

from reckon.connectors.client import INVALID, SERVER_ERROR, Json
from reckon.connectors.dialects.wire import without_nulls
from reckon.connectors.manifests.document import dotted, locate
from reckon.connectors.webhooks.hook import Context, Hook, Refusal, Rule
from reckon.connectors.webhooks.scope import concerns

logger = logging.getLogger(__name__)


class Subject(msgspec.Struct, rename="camel"):
    uid: str
    object: Json
    old_object: Json | None = None
    namespace: str = ""
    dry_run: bool = False

    def __post_init__(self) -> None:
        for each in (self.object, self.old_object or self.object):
            if not isinstance(each.get("metadata"), dict):
                raise ValueError("an object needs metadata")


class Review(msgspec.Struct):
    request: Subject


class Unwatched(BaseException):
    """The context cannot answer yet. It passes through a rule, which is then run again."""


def answer(hook: Hook, rule: Rule, subject: Subject, context: Context) -> Json:
    """The review's `response`. A rule sees no nulls, which mean that a field is unset."""
    before, old = without_nulls(subject.object), without_nulls(subject.old_object)
    if hook.kind.namespaced:
        before["metadata"]["namespace"] = subject.namespace
    obj = without_nulls(before)
    try:
        if concerns(hook, obj, old, context):
            rule(obj, old, context)
        patch = list(_differences(before, obj, "")) if rule is hook.default else []
        encoded = b64encode(msgspec.json.encode(patch)).decode()
    except Refusal as refusal:
        return _invalid(str(refusal), dotted(refusal.path))
    except msgspec.ValidationError as error:
        cause, path = locate(error, obj)
        return _invalid(cause, dotted(path))
    except Exception as error:
        # Not its message, which may quote a secret from the object.
        place = traceback.extract_tb(error.__traceback__)[-1]
        fault = f"{type(error).__name__} in {place.name}, line {place.lineno}"
        logger.error("the rule for %s failed: %s of %s", hook.kind.key, fault, place.filename)
        cause = f"Reckon cannot judge this {hook.kind.name} ({fault})"
        return refused(SERVER_ERROR, f"{cause}: a field has the wrong type, or this is a bug")
    return {"allowed": True} | ({"patchType": "JSONPatch", "patch": encoded} if patch else {})


def refused(code: int, message: str) -> Json:
    return {"allowed": False, "status": {"code": code, "message": message}}


def _invalid(cause: str, field: str) -> Json:
    return refused(INVALID, f"{field}: {cause}" if field else cause)


def _differences(old: Any, new: Any, path: str) -> Iterator[Json]:
    """As a JSON patch."""
    if isinstance(old, dict) and isinstance(new, dict):
        for key in old | new:
            within = f"{path}/{key.replace('~', '~0').replace('/', '~1')}"
            if key in old and new.get(key) is None:
                yield {"op": "remove", "path": within}
            elif key in old:
                yield from _differences(old[key], new[key], within)
            elif new[key] is not None:
                yield {"op": "add", "path": within, "value": new[key]}
    elif isinstance(old, list) and isinstance(new, list) and len(old) == len(new):
        for index, (one, other) in enumerate(zip(old, new, strict=True)):
            yield from _differences(one, other, f"{path}/{index}")
    elif old != new:
        yield {"op": "replace", "path": path, "value": new}
