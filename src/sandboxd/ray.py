"""Sandboxes on a Ray cluster. Ray places them and notices failures; each node's own daemon runs them."""

import asyncio
import contextlib
import dataclasses
import os
from collections import deque
from collections.abc import Callable, Generator, Iterable, Iterator, Mapping
from typing import Any, Literal, TypeVar, Unpack, overload

try:
    import ray
    from ray.exceptions import RayError, RayTaskError
    from ray.util.scheduling_strategies import PlacementGroupSchedulingStrategy
    from tqdm.auto import tqdm
except ModuleNotFoundError as error:
    raise ImportError(f"sandboxd.ray needs {error.name}. Install sandboxd with its `ray` extra.") from error

from sandboxd.errors import Disconnected, InvalidArgs, LimitsExceeded, SandboxdError
from sandboxd.model import Reply
from sandboxd.sdk import sandbox as local
from sandboxd.sdk.link import Info, Options, check_options
from sandboxd.sdk.local import LocalLink

__all__ = ["AsyncSandbox", "Pool", "Sandbox", "TasksFailed"]

Item = TypeVar("Item")
Value = TypeVar("Value")

_REQUEST = {"num_cpus": 0.25, "memory": 384 << 20, "scheduling_strategy": "SPREAD"}
# Every node has exactly 1 of any resource with this prefix. Ray Serve caps its replicas a node the same way.
_SLOTS = "node:__internal_implicit_resource_sandboxd"
_REPEATS = ("max_retries", "retry_exceptions", "max_restarts", "max_task_retries")
_LOSSES = (
    ray.exceptions.RayActorError,
    ray.exceptions.WorkerCrashedError,
    ray.exceptions.NodeDiedError,
    ray.exceptions.LocalRayletDiedError,
    ray.exceptions.OutOfMemoryError,
    ray.exceptions.ObjectLostError,
)
_PATIENCE = 300.0
_PING_EVERY = 30.0


class _Holder:
    """The actor. Its process holds the sandbox, so whatever ends it ends the desktop."""

    def __init__(self, name: str | None, options: Options) -> None:
        self._link = LocalLink(name, options)

    async def open(self) -> Info:
        return dataclasses.replace(await self._link.open(), node=ray.get_runtime_context().get_node_id())

    async def call(self, tool: str, arguments: Mapping[str, Any]) -> Reply:
        return await self._link.call(tool, arguments)

    async def close(self) -> None:
        await self._link.close()

    async def ping(self) -> None:
        pass


_holders: Any = ray.remote(_Holder)


class _ActorLink:
    def __init__(self, actor: Any, patience: float, info: Info | None = None) -> None:
        """With `info`, the sandbox is open already, and belongs to another link."""
        self._actor = actor
        self._patience = patience
        self._info = info
        self._owns = info is None

    async def open(self) -> Info:
        if self._info is None:
            if not await self._answers(self._patience):
                raise _no_room(self._patience)
            self._info = await self._ask(self._actor.open.remote())
        return self._info

    async def call(self, tool: str, arguments: Mapping[str, Any]) -> Reply:
        reply: Reply = await self._ask(self._actor.call.remote(tool, arguments))
        return reply

    async def close(self) -> None:
        if self._owns and ray.is_initialized():
            try:
                if self._info:
                    with contextlib.suppress(Disconnected):
                        await self._ask(self._actor.close.remote())
            finally:
                ray.kill(self._actor)

    def hurry(self) -> None:
        if self._owns:
            ray.kill(self._actor)

    def viewer(self) -> "_ActorLink":
        return _ActorLink(self._actor, self._patience, self._info)

    async def _ask(self, ref: Any) -> Any:
        """A call may take as long as it likes, while the actor shows life."""
        answer = asyncio.ensure_future(ref)
        try:
            while not (await asyncio.wait([answer], timeout=_PING_EVERY))[0]:
                if not await self._answers(2 * _PING_EVERY):
                    raise _lost(self._subject(), "its actor does not answer")
            return answer.result()
        except RayError as error:
            raise _explain(error, self._subject()) from None
        except asyncio.CancelledError:
            ray.cancel(ref)
            raise
        finally:
            answer.cancel()

    async def _answers(self, seconds: float) -> bool:
        try:
            await asyncio.wait_for(self._actor.ping.remote(), seconds)
        except RayError as error:
            raise _explain(error, self._subject()) from None
        except TimeoutError:
            return False
        return True

    def _subject(self) -> str:
        return (
            f"The sandbox {self._info.name!r} on node {self._info.node:.12}" if self._info else "The sandbox"
        )


class AsyncSandbox(local.AsyncSandbox):
    """`sandboxd.AsyncSandbox`, held by an actor on some node.

    `ray_options` go to Ray's `options()`. `patience` is how many seconds to wait for a node with room.
    """

    def __init__(
        self,
        name: str | None = None,
        *,
        ray_options: Mapping[str, Any] | None = None,
        patience: float = _PATIENCE,
        **options: Unpack[Options],
    ) -> None:
        check_options(options)
        holders = _holders.options(**_request(ray_options), max_restarts=0, max_task_retries=0)
        self._use(_ActorLink(holders.remote(name, options), patience))


class Sandbox(local.Sandbox):
    """`sandboxd.Sandbox`, held by an actor on some node. The arguments are those of `AsyncSandbox`."""

    def __init__(
        self,
        name: str | None = None,
        *,
        ray_options: Mapping[str, Any] | None = None,
        patience: float = _PATIENCE,
        **options: Unpack[Options],
    ) -> None:
        self._start(AsyncSandbox(name, ray_options=ray_options, patience=patience, **options))


class TasksFailed(SandboxdError):
    """Some tasks of a pool failed. All the others have run."""

    results: list[Any]
    """For each item, its task's value or exception."""


def _run_task(
    task: Callable[[local.Sandbox, Item], object], item: Item, options: Options
) -> Iterator[object]:
    """Yields its node as it begins, which tells a long task from one that has no room, and then its value."""
    yield ray.get_runtime_context().get_node_id()
    with local.Sandbox(**options) as box:
        value = task(box, item)
    yield value


_tasks: Any = ray.remote(_run_task)


class Pool:
    """Runs tasks on up to `size` desktops at a time. Each gets a new desktop, and runs on that desktop's node."""

    def __init__(
        self,
        size: int,
        *,
        ray_options: Mapping[str, Any] | None = None,
        patience: float = _PATIENCE,
        **options: Unpack[Options],
    ) -> None:
        if not isinstance(size, int) or size < 1:
            raise InvalidArgs(f"A pool cannot have {size!r} desktops.", "Give a whole number from 1.")
        check_options(options)
        self._size = size
        self._tasks = _tasks.options(**_request(ray_options), max_retries=0)
        self._patience = patience
        self._options = options

    @overload
    def map(
        self,
        task: Callable[[local.Sandbox, Item], Value],
        items: Iterable[Item],
        *,
        progress: bool = True,
        return_exceptions: Literal[False] = False,
    ) -> list[Value]: ...

    @overload
    def map(
        self,
        task: Callable[[local.Sandbox, Item], Value],
        items: Iterable[Item],
        *,
        progress: bool = True,
        return_exceptions: Literal[True],
    ) -> list[Value | Exception]: ...

    def map(
        self,
        task: Callable[[local.Sandbox, Item], Value],
        items: Iterable[Item],
        *,
        progress: bool = True,
        return_exceptions: bool = False,
    ) -> list[Any]:
        """`task(sandbox, item)` for each item, in the items' order. No task runs twice.

        A failure stops no other task. At the end it raises TasksFailed, or stands in the list as an exception.
        """
        listed = list(items)
        results: list[Any] = [None] * len(listed)
        failures: list[tuple[int, Exception]] = []
        with (
            tqdm(total=len(listed), unit="task", disable=not progress) as bar,
            contextlib.closing(self._finished(task, listed)) as finished,
        ):
            for index, value, error in finished:
                results[index] = value if error is None else error
                if error is not None:
                    failures.append((index, error))
                    bar.set_postfix(failed=len(failures), refresh=False)
                bar.update()
        if failures and not return_exceptions:
            index, first = failures[0]
            failed = TasksFailed(
                f"{len(failures)} of {len(listed)} tasks failed, first that of item {index}: {first!r:.500}.",
                "This error's `results` has every task's value or exception.",
            )
            failed.results = results
            raise failed from first
        return results

    def _finished(
        self, task: Callable[..., Any], items: list[Any]
    ) -> Generator[tuple[int, Any, Exception | None], None, None]:
        shared = ray.put(task)
        waiting = deque(range(len(items)))
        sent: dict[Any, int] = {}
        nodes: dict[Any, str] = {}
        try:
            while waiting or sent:
                if waiting and len(sent) < self._size:
                    index = waiting.popleft()
                    try:
                        sent[self._tasks.remote(shared, items[index], self._options)] = index
                    except TypeError as unpicklable:
                        yield index, None, unpicklable
                    continue
                # While one of ours runs, the others have its room to look forward to.
                if not (ready := _ready(list(sent), None if nodes else self._patience)):
                    for index in (*sent.values(), *waiting):
                        yield index, None, _no_room(self._patience)
                    return
                for stream in ready:
                    value, failure = None, None
                    try:
                        value = ray.get(next(stream))
                        if stream not in nodes:
                            nodes[stream] = value
                            continue
                        # Until then its worker is busy, and Ray would start another for the next task.
                        ray.wait([stream.completed()])
                    except RayError as error:
                        where = f" on node {nodes[stream]:.12}" if stream in nodes else ""
                        failure = _explain(error, f"The desktop of item {sent[stream]}{where}")
                    nodes.pop(stream, None)
                    yield sent.pop(stream), value, failure
        finally:
            for stream in sent:
                ray.cancel(stream, force=True)


def _ready(streams: list[Any], seconds: float | None) -> list[Any]:
    first: list[Any] = ray.wait(streams, timeout=seconds)[0]
    # Each wait costs as much as the pool is large, so take all that are ready.
    return ray.wait(streams, num_returns=len(streams), timeout=0)[0] or first


def _request(given: Mapping[str, Any] | None) -> dict[str, Any]:
    if repeats := [name for name in _REPEATS if name in (given or {})]:
        raise InvalidArgs(
            f"ray_options cannot set {repeats[0]}: Ray would repeat actions unseen.",
            "Catch the error, and run the task again yourself.",
        )
    request: dict[str, Any] = _REQUEST | dict(given or {})
    # A placement group's bundles say themselves what fits.
    if not isinstance(request["scheduling_strategy"], PlacementGroupSchedulingStrategy):
        request["resources"] = {_SLOTS: _slot_share()} | (request.get("resources") or {})
    return request


def _slot_share() -> float:
    """So that Ray queues, or uses another node, where a node's daemon would refuse."""
    from sandboxd import settings  # Slow to import, and workers do not need it.

    cap = settings.load(os.environ).max_sandboxes
    # Ray counts in ten-thousandths and truncates, so the share must survive that. Of it, cap + 1 do not fit.
    return next(n / 10_000 for n in range(10_000 // (cap + 1) + 1, 10_001) if int(n / 10_000 * 10_000) == n)


def _explain(error: RayError, subject: str) -> Exception:
    """The exception that the remote code raised, with its traceback as a note, or else the loss of its process."""
    if isinstance(error, _LOSSES):
        return _lost(subject, f"{type(error).__name__}: {' '.join(str(error).split()):.600}")
    cause = error.cause if isinstance(error, RayTaskError) else None
    if not isinstance(cause, Exception):
        return error
    cause.add_note(str(error))
    return cause


def _lost(subject: str, why: str) -> Disconnected:
    return Disconnected(
        f"{subject} was lost with its Ray worker or node ({why}).",
        "What was under way was not repeated, and may or may not have taken effect.",
    )


def _no_room(patience: float) -> LimitsExceeded:
    return LimitsExceeded(
        f"No Ray node had room for a desktop within {patience:g} s.",
        "Add nodes, ask for less in `ray_options`, or raise `patience`.",
    )
