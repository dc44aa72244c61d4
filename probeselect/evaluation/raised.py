"""Bringing an exception back from another process, whether or not it survives pickling."""

import traceback
from collections.abc import Callable
from contextlib import suppress
from typing import Any, NamedTuple

import cloudpickle

from probeselect.evaluation.pickling import dumps


class _Parts(NamedTuple):
    """Each is pickled by itself, so that one that cannot travel loses no other."""

    name: str
    text: str
    trace: str
    whole: bytes
    kinds: list[bytes]
    arguments: bytes
    attributes: dict[str, bytes]


class WorkerTraceback(Exception):
    """Where in the worker an exception was raised."""


class Carrier(Exception):
    """Holds another exception as text and bytes, which any executor can send."""

    def __str__(self) -> str:
        # Dask replaces the arguments of an exception whose text is long.
        return f"{self.args[0].name}: {self.args[0].text:.200}"

    # Dask logs this, and the bytes would fill a screen.
    __repr__ = __str__

    def unpacked(self) -> Exception:
        parts: _Parts = self.args[0]
        error = _loads(parts.whole)
        if not _reads(error, parts.text):
            error = _rebuilt(parts)
        error.__cause__ = WorkerTraceback(f"\n{parts.trace}")
        assert isinstance(error, Exception)
        return error


def carrying_errors[T](call: Callable[..., T], *arguments: Any) -> T:
    try:
        return call(*arguments)
    except Exception as error:
        parts = _Parts(
            type(error).__name__,
            str(error),
            traceback.format_exc(),
            _dumps(error),
            [_dumps(kind) for kind in type(error).__mro__ if issubclass(kind, Exception)],
            _dumps(error.args),
            {name: _dumps(value) for name, value in vars(error).items()},
        )
    # Outside the handler, since Dask would pickle the original as this one's context.
    raise Carrier(parts)


def _rebuilt(parts: _Parts) -> Exception:
    """Of its own type or else of a subclass of its nearest one, without calling `__init__`."""
    own, *_ = kinds = [_loads(kind) for kind in parts.kinds]
    with suppress(Exception):
        if _reads(error := _filled(own, parts), parts.text):
            return error
    members = {"__str__": lambda _: parts.text}
    for kind in kinds:
        with suppress(Exception):
            return _filled(type(parts.name, (kind,), members), parts)
    raise AssertionError("Exception itself is among the kinds")


def _filled(kind: type[Exception], parts: _Parts) -> Exception:
    error = kind.__new__(kind)
    error.args = _loads(parts.arguments) or (parts.text,)
    vars(error).update({name: _loads(value) for name, value in parts.attributes.items()})
    return error


def _reads(error: Any, text: str) -> bool:
    """Unpickling calls `__init__` with the finished message, which may be formatted again."""
    with suppress(Exception):
        return isinstance(error, Exception) and str(error) == text
    return False


def _dumps(value: Any) -> bytes:
    with suppress(Exception):
        return dumps(value)
    return b""


def _loads(data: bytes) -> Any:
    with suppress(Exception):
        return cloudpickle.loads(data)
    return None
