"""Joining a Ray cluster, or starting a private one."""

import logging
import os
import secrets
import signal
import socket
import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from contextvars import ContextVar
from importlib import metadata
from typing import Any
from urllib.parse import urlsplit

from graphembed.engine.schedule import can_shard
from graphembed.options.training import Settings
from walks.support.errors import InputError
from walks.support.extras import require
from walks.support.threads import available_cores

PATIENCE = 20  # seconds, for an answer or for cores
# Ray speaks gRPC, so it answers HTTP/2's greeting with a frame of this type.
GREETING, SETTINGS_FRAME = b"PRI * HTTP/2.0\r\n\r\nSM\r\n\r\n", b"\x04"

_inside = ContextVar("inside", default=False)


class WorkerLostError(InputError):
    """A process or a machine of the cluster died."""


def check_request(settings: Settings) -> None:
    """Refuse what no cluster could do."""
    if settings.ray is None:
        return
    if not isinstance(settings.ray, str) or "://" in settings.ray:
        raise InputError(f"ray= takes HOST:PORT, auto or local, not {settings.ray!r}; run on a machine of the cluster")
    if not can_shard(settings):
        raise InputError("CBOW and the full softmax cannot be split into shards: leave out ray=, or use another loss")


@contextmanager
def connected(settings: Settings) -> Iterator[None]:
    """Be connected if the settings ask for Ray. It nests, and a connection that the caller made stays open."""
    check_request(settings)
    if settings.ray is None or _inside.get():
        yield
        return
    ray = require("ray", "ray")
    with ExitStack() as stack:
        if not ray.is_initialized():
            _connect(ray, settings.ray, settings.workers, stack)
        elif settings.ray not in ("auto", address := ray.get_runtime_context().gcs_address):
            raise InputError(f"this process is already connected to Ray at {address}; pass ray='auto' to use that")
        _check_versions(ray)
        stack.callback(_inside.reset, _inside.set(True))
        yield


def result(reference: Any) -> Any:
    """A call's value. An error in it is raised as it would be on one machine."""
    import ray

    try:
        return ray.get(reference)
    except ray.exceptions.RayError as error:
        cause: BaseException = error
        while isinstance(cause, ray.exceptions.RayTaskError):
            cause = cause.cause
        if isinstance(cause, ray.exceptions.RayError):
            raise WorkerLostError(f"a Ray worker was lost ({type(cause).__name__})") from error
        raise cause from error


def working_nodes(ray: Any) -> list[dict[str, Any]]:
    return [node for node in ray.nodes() if node["Alive"] and node["Resources"].get("CPU", 0) >= 1]


@contextmanager
def kept_private() -> Iterator[None]:
    """Ray nodes started in this block listen on loopback alone, demand a new token, and contact nobody."""
    from ray._private import node, ray_constants
    from ray._raylet import AuthenticationTokenLoader, Config  # type: ignore[attr-defined]

    def reread_environment() -> None:
        Config.initialize("")
        AuthenticationTokenLoader.instance().reset_cache()

    variables = {
        ray_constants.ENABLE_RAY_CLUSTERS_ENV_VAR: "0",  # despite its name, it works on Linux too
        "RAY_AUTH_MODE": "token",
        "RAY_AUTH_TOKEN": secrets.token_hex(32),
        "RAY_USAGE_STATS_ENABLED": "0",
        "RAY_free_objects_batch_size": "1",  # else a second's worth of passed pieces stays in memory
        "RAY_enable_metrics_collection": "0",
        "RAY_OVERRIDE_RESOURCES": '{"GPU": 0, "TPU": 0}',  # a TPU's kind would be asked of the cloud's metadata server
    }
    with ExitStack() as stack:
        stack.callback(reread_environment)
        for name, value in variables.items():
            stack.enter_context(_variable(name, value))
        # Ray has no public switch for these two. If either name goes, an error comes before anything is started.
        stack.enter_context(_replaced(ray_constants, "ENABLE_RAY_CLUSTER", False))  # read once, at import
        # With the dashboard and reports off, this server would still start, and probe three clouds' metadata servers.
        stack.enter_context(_replaced(node.Node, "start_api_server", lambda *_, **__: None))
        reread_environment()
        yield


@contextmanager
def _variable(name: str, value: str) -> Iterator[None]:
    before, os.environ[name] = os.environ.get(name), value
    try:
        yield
    finally:
        if before is None:
            del os.environ[name]
        else:
            os.environ[name] = before


@contextmanager
def _replaced(owner: Any, name: str, value: Any) -> Iterator[None]:
    before = getattr(owner, name)
    setattr(owner, name, value)
    try:
        yield
    finally:
        setattr(owner, name, before)


def _connect(ray: Any, address: str, workers: int | None, stack: ExitStack) -> None:
    options: dict[str, Any] = {"log_to_driver": False, "logging_level": logging.ERROR}
    if address == "local":
        stack.enter_context(kept_private())
        options |= {"num_cpus": workers or available_cores(), "include_dashboard": False}
    if threading.current_thread() is threading.main_thread():
        stack.callback(signal.signal, signal.SIGTERM, signal.getsignal(signal.SIGTERM))  # Ray puts in its own
    stack.callback(ray.shutdown)
    try:
        if address != "local":
            _greet(ray._private.services.canonicalize_bootstrap_address(address))
        ray.init(address, **options)
    except Exception as error:  # Ray raises every kind, down to Exception itself
        cause = " ".join(str(error.__cause__ or error).split())
        raise InputError(f"cannot use Ray at {address}: {cause}") from None


def _greet(address: str) -> None:
    """Ray itself would go on trying for many minutes."""
    parts = urlsplit(f"//{address}")
    try:
        with socket.create_connection((parts.hostname, parts.port or 0), PATIENCE / 2) as server:
            server.sendall(GREETING)
            is_ray = server.recv(4)[3:] == SETTINGS_FRAME or "RAY_USE_TLS" in os.environ
    except OSError as error:
        raise ConnectionError(f"no answer ({error.strerror or error}); give the address of a running head") from None
    if not is_ray:
        raise ConnectionError("something else answers there; give the address that `ray start --head` printed")


def _check_versions(ray: Any) -> None:
    from ray.util.scheduling_strategies import NodeAffinitySchedulingStrategy

    def installed() -> str:  # a local function is sent by value, so it runs where the package is missing
        return next((each.version for each in metadata.distributions(name="graphembed")), "missing")

    task, nodes = ray.remote(num_cpus=0)(installed), working_nodes(ray)
    places = (NodeAffinitySchedulingStrategy(node["NodeID"], soft=False) for node in nodes)
    answers = [task.options(scheduling_strategy=place).remote() for place in places]
    ray.wait(answers, num_returns=len(answers), timeout=PATIENCE)
    for node, answer in zip(nodes, answers, strict=True):
        name = f"{node['NodeManagerHostname']} ({node['NodeManagerAddress']})"
        try:
            version = ray.get(answer, timeout=0)
        except ray.exceptions.RayError:
            if node["NodeID"] not in {each["NodeID"] for each in working_nodes(ray)}:
                continue  # it had died, which Ray takes some seconds to notice
            raise InputError(f"the Ray node {name} ran no task in {PATIENCE} s; restart it, or remove it") from None
        if version != installed():
            raise InputError(f"graphembed is {installed()} here but {version} on {name}; install the same everywhere")
