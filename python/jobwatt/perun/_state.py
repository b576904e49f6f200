"""What this process has registered, and whether it is being measured."""

from __future__ import annotations

from collections.abc import Callable, MutableSequence
from typing import Any

LiveCallback = Callable[[dict[str, float]], object]
LiveInit = Callable[[], LiveCallback]


class _State:
    def __init__(self) -> None:
        self.callbacks: dict[str, Callable[[Any], object]] = {}
        self.live_inits: dict[str, LiveInit] = {}
        self.on_live_callback: Callable[[], None] | None = None
        self.is_measuring = False
        #: By region, each call's begin and end; only under `perun.perun`.
        self.edges: dict[str, MutableSequence[float]] | None = None


state = _State()
