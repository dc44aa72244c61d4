"""Copies of the objective in other processes."""

import io
import pickle
import sys
import threading
from types import FunctionType, ModuleType
from typing import Any

from probeselect.evaluation.objective import Objective, Reply
from probeselect.evaluation.pickling import ScriptPickler, dumps
from probeselect.evaluation.streams import Streams, is_generator

# The homes of the global generators, which forked processes inherit in one state.
GLOBAL_GENERATORS = ("numpy.random.mtrand", "random")


def pickled(objective: Objective) -> bytes:
    """The objective, and then the generators that it holds and the modules that it names."""
    file = io.BytesIO()
    pickler = _NotingPickler(file)
    try:
        pickler.dump(objective)
        pickler.dump((list(pickler.generators), list(pickler.modules)))
    except Exception as error:
        raise ValueError(
            f"the objective cannot be sent to other processes ({error}). Create what cannot be "
            "pickled inside it, or pass executor=ThreadPoolExecutor(workers)"
        ) from error
    return file.getvalue()


class _NotingPickler(ScriptPickler):
    def __init__(self, file: io.BytesIO) -> None:
        super().__init__(file)
        self.generators: list[Any] = []
        self.modules = dict.fromkeys(GLOBAL_GENERATORS)

    def reducer_override(self, value: Any) -> Any:
        if is_generator(value):
            self.generators.append(value)
        elif issubclass(type(value), ModuleType):
            self.modules[value.__name__] = None
        elif issubclass(type(value), FunctionType | type):
            self.modules[value.__module__] = None
        return super().reducer_override(value)


class ObjectiveCopy:
    """Runs one job at a time. The first one unpickles it, so that a failure reaches the caller."""

    def __init__(self) -> None:
        self._loaded: tuple[Objective, Streams] | None = None

    def replies(self, data: bytes, job: int, points: Any) -> list[Reply]:
        objective, streams = self._loaded = self._loaded or _load(data)
        streams.separate(job)
        return _Returned(objective.replies(points))


class _Returned(list[Reply]):
    """They go back as the objective came, since an `info` may hold classes that came with it."""

    def __reduce__(self) -> Any:
        return pickle.loads, (dumps(list(self)),)


def _load(data: bytes) -> tuple[Objective, Streams]:
    unpickler = pickle.Unpickler(io.BytesIO(data))
    objective = unpickler.load()
    generators, names = unpickler.load()
    # Where jobs run in threads, another one may be drawing from a module's generator.
    if threading.current_thread() is threading.main_thread():
        modules = [vars(sys.modules[name]) for name in names if name in sys.modules]
        generators += [v for module in modules for v in list(module.values()) if is_generator(v)]
    return objective, Streams(generators)
