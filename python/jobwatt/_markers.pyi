from collections.abc import Callable
from types import TracebackType
from typing import Any, Literal, TypeVar, final, overload

from typing_extensions import Self, TypeAlias

_Function = TypeVar("_Function", bound=Callable[..., Any])
_Sync: TypeAlias = Callable[[], object] | None

@final
class Region:
    def __call__(self, function: _Function, /) -> _Function: ...
    def __enter__(self) -> Self: ...
    def __exit__(
        self,
        kind: type[BaseException] | None,
        error: BaseException | None,
        traceback: TracebackType | None,
        /,
    ) -> None: ...

@overload
def region(name: str | None = None, /, *, sync: _Sync = None) -> Region: ...
@overload
def region(function: _Function, /, *, sync: _Sync = None) -> _Function: ...

@final
class Counter:
    def __new__(
        cls, name: str, type: Literal["int32", "int64", "float", "double"] = "double"
    ) -> Self: ...
    def add(self, amount: float = 1, /) -> None: ...
    def set(self, value: float, /) -> None: ...

@final
class Worker:
    def __new__(cls, core: int = -1) -> Self: ...
    def poll(self) -> None: ...
    def unregister(self) -> None: ...

def measured() -> bool: ...
