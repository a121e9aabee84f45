"""The kubelet's plugin messages, described at import so that no generated code is needed.

Only a field's number and type travel, so one description serves every version, and a protobuf
map is written as what it is on the wire: repeated pairs.
"""

from typing import Any

from google.protobuf import descriptor_pool, message_factory
from google.protobuf.descriptor_pb2 import FieldDescriptorProto as Field
from google.protobuf.descriptor_pb2 import FileDescriptorProto

REGISTRATION_SERVICE = "pluginregistration.Registration"
DRA_PACKAGE = "k8s.io.kubelet.pkg.apis.dra"
DRA_SERVICES = ("v1.DRAPlugin", "v1beta1.DRAPlugin")
# The kubelet of Kubernetes 1.31 knows the same calls by this name, and wants a version number.
ALPHA_SERVICE, ALPHA_VERSION = "v1alpha3.Node", "1.0.0"

# Fields are numbered from 1 in the order given. A list marks a repeated field.
_MESSAGES: dict[str, dict[str, str | list[str]]] = {
    "Empty": {},
    "PluginInfo": {
        "type": "string",
        "name": "string",
        "endpoint": "string",
        "supported_versions": ["string"],
    },
    "RegistrationStatus": {"plugin_registered": "bool", "error": "string"},
    "Claim": {"namespace": "string", "uid": "string", "name": "string"},
    "ClaimsRequest": {"claims": ["Claim"]},
    "Device": {
        "request_names": ["string"],
        "pool_name": "string",
        "device_name": "string",
        "cdi_device_ids": ["string"],
        "share_id": "string",
    },
    "Prepared": {"devices": ["Device"], "error": "string"},
    "PreparedEntry": {"key": "string", "value": "Prepared"},
    "PrepareResponse": {"claims": ["PreparedEntry"]},
    "Unprepared": {"error": "string"},
    "UnpreparedEntry": {"key": "string", "value": "Unprepared"},
    "UnprepareResponse": {"claims": ["UnpreparedEntry"]},
}
_SCALARS = {"string": Field.TYPE_STRING, "bool": Field.TYPE_BOOL}


def _message_classes() -> dict[str, Any]:
    file = FileDescriptorProto(name="kubelet.proto", syntax="proto3")
    for message_name, fields in _MESSAGES.items():
        message = file.message_type.add(name=message_name)
        for number, (name, shape) in enumerate(fields.items(), 1):
            repeated = isinstance(shape, list)
            kind = shape[0] if isinstance(shape, list) else shape
            message.field.add(
                name=name,
                number=number,
                label=Field.LABEL_REPEATED if repeated else Field.LABEL_OPTIONAL,
                type=_SCALARS.get(kind, Field.TYPE_MESSAGE),
                type_name=None if kind in _SCALARS else f".{kind}",
            )
    return dict(message_factory.GetMessages([file], descriptor_pool.DescriptorPool()))


_classes = _message_classes()
Empty = _classes["Empty"]
PluginInfo = _classes["PluginInfo"]
RegistrationStatus = _classes["RegistrationStatus"]
ClaimsRequest = _classes["ClaimsRequest"]
PrepareResponse = _classes["PrepareResponse"]
UnprepareResponse = _classes["UnprepareResponse"]
