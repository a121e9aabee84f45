"""The gRPC server that the kubelet finds, registers and calls."""

import asyncio
import logging
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager
from pathlib import Path
from typing import Any

import grpc

from reckon.connectors.client import NOT_FOUND, ApiError, Client
from reckon.connectors.clock import Clock
from reckon.connectors.driver import protocol
from reckon.connectors.driver.folders import Folders
from reckon.connectors.driver.preparation import Preparation, Refusal
from reckon.connectors.input_error import InputError
from reckon.connectors.kinds import RESOURCE_CLAIM
from reckon.connectors.retry import persist

logger = logging.getLogger(__name__)

# The kubelet repeats a call that failed, and shows the cause on the pod meanwhile.
READ_ATTEMPTS = 4
STOP_GRACE_SECONDS = 5


class Plugin:
    """One claim's failure goes into that claim's entry; it never fails the call."""

    def __init__(
        self, client: Client, clock: Clock, folders: Folders, preparation: Preparation
    ) -> None:
        self._client = client
        self._clock = clock
        self._folders = folders
        self._preparation = preparation
        self.registered = asyncio.Event()

    @asynccontextmanager
    async def serving(self) -> AsyncIterator[None]:
        server = grpc.aio.server(handlers=self._services())
        try:
            # The kubelet calls as soon as it sees the registration socket, so that comes last.
            _listen(server, self._folders.service_socket)
            _listen(server, self._folders.registration_socket)
            await server.start()
            yield
        finally:
            await server.stop(STOP_GRACE_SECONDS)

    def _services(self) -> list[Any]:
        registration = {
            "GetInfo": _method(self._get_info, protocol.Empty),
            "NotifyRegistrationStatus": _method(self._notify, protocol.RegistrationStatus),
        }
        dra = {
            "NodePrepareResources": _method(self._prepare, protocol.ClaimsRequest),
            "NodeUnprepareResources": _method(self._unprepare, protocol.ClaimsRequest),
        }
        services = {f"{protocol.DRA_PACKAGE}.{name}": dra for name in protocol.DRA_SERVICES}
        services[protocol.ALPHA_SERVICE] = dra
        services[protocol.REGISTRATION_SERVICE] = registration
        return [grpc.method_handlers_generic_handler(*service) for service in services.items()]

    async def _get_info(self, _request: Any, _context: Any) -> Any:
        return protocol.PluginInfo(
            type="DRAPlugin",
            name=self._folders.driver,
            endpoint=str(self._folders.service_socket),
            supported_versions=(*protocol.DRA_SERVICES, protocol.ALPHA_VERSION),
        )

    async def _notify(self, status: Any, _context: Any) -> Any:
        if status.plugin_registered:
            logger.info("registered with the kubelet")
            self.registered.set()
        else:
            logger.error("the kubelet refused to register this driver: %s", status.error)
        return protocol.Empty()

    async def _prepare(self, request: Any, _context: Any) -> Any:
        outcomes = await asyncio.gather(*map(self._prepare_claim, request.claims))
        return protocol.PrepareResponse(
            claims=[
                {"key": claim.uid, "value": outcome}
                for claim, outcome in zip(request.claims, outcomes, strict=True)
            ]
        )

    async def _prepare_claim(self, wanted: Any) -> dict[str, Any]:
        try:
            claim = await persist(
                self._clock,
                lambda _: self._client.get(RESOURCE_CLAIM, wanted.namespace, wanted.name),
                READ_ATTEMPTS,
            )
            prepared = self._preparation.prepare(wanted.uid, claim)
        except ApiError as error:
            cause = "it does not exist" if error.status == NOT_FOUND else f"cannot read it: {error}"
            return _failure("prepare", wanted, cause)
        except (Refusal, OSError) as error:
            return _failure("prepare", wanted, str(error))
        devices = [
            {
                "request_names": [result.parent_request],
                "pool_name": result.pool,
                "device_name": result.device,
                "cdi_device_ids": [cdi_id],
                "share_id": result.share_id,
            }
            for result, cdi_id in zip(prepared.results, prepared.cdi_ids, strict=True)
        ]
        return {"devices": devices}

    async def _unprepare(self, request: Any, _context: Any) -> Any:
        return protocol.UnprepareResponse(
            claims=[
                {"key": claim.uid, "value": self._unprepare_claim(claim)}
                for claim in request.claims
            ]
        )

    def _unprepare_claim(self, wanted: Any) -> dict[str, Any]:
        try:
            self._preparation.unprepare(wanted.uid)
        except OSError as error:
            return _failure("unprepare", wanted, str(error))
        return {}


def _method(behaviour: Callable[..., Any], request: Any) -> Any:
    return grpc.unary_unary_rpc_method_handler(
        behaviour, request.FromString, lambda response: response.SerializeToString()
    )


def _listen(server: Any, socket: Path) -> None:
    try:
        server.add_insecure_port(f"unix:{socket}")
    except RuntimeError as error:
        raise InputError(f"{socket}: cannot listen on this socket") from error


def _failure(verb: str, claim: Any, cause: str) -> dict[str, Any]:
    message = f"cannot {verb} claim {claim.namespace}/{claim.name}: {cause}"
    logger.warning("%s", message)
    return {"error": message}
