"""What the panel remembers between requests. None of it outlives the process."""

import hmac
import math
import secrets
import threading
import time
from collections.abc import Hashable
from itertools import takewhile
from typing import Generic, TypeVar

Value = TypeVar("Value")


class Recent(Generic[Value]):
    """The last few values, by key. Each is forgotten `lifetime` seconds after it was put."""

    def __init__(self, limit: int, lifetime: float = math.inf) -> None:
        self._limit, self._lifetime = limit, lifetime
        self._values: dict[Hashable, tuple[float, Value]] = {}
        """Oldest first, each after the time at which it ends."""
        self._lock = threading.Lock()
        self._salt = secrets.token_bytes(16)

    def get(self, key: Hashable) -> Value | None:
        self.expire()
        entry = self._values.get(key)
        return entry[1] if entry else None

    def expire(self) -> None:
        with self._lock:
            now = time.monotonic()
            for key in list(takewhile(lambda key: self._values[key][0] <= now, self._values)):
                del self._values[key]

    def put(self, key: Hashable, value: Value) -> None:
        with self._lock:
            self._values.pop(key, None)
            self._values[key] = (time.monotonic() + self._lifetime, value)
            if len(self._values) > self._limit:
                del self._values[next(iter(self._values))]

    def add(self, value: Value) -> str:
        """Keep it under a key that the browser can hold in its place. It is the same for a value that reads the same."""
        key = hmac.new(self._salt, ascii(value).encode(), "sha256").hexdigest()[:24]
        self.put(key, value)
        return key

    def clear(self) -> None:
        with self._lock:
            self._values.clear()

    def drop(self, key: Hashable) -> None:
        with self._lock:
            self._values.pop(key, None)
