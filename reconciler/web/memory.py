"""What the panel remembers between requests. None of it outlives the process."""

import hmac
import secrets
import threading
from collections.abc import Hashable
from typing import Generic, TypeVar

Value = TypeVar("Value")


class Recent(Generic[Value]):
    """The last few values, by key."""

    def __init__(self, limit: int) -> None:
        self._limit = limit
        self._values: dict[Hashable, Value] = {}
        self._lock = threading.Lock()
        self._salt = secrets.token_bytes(16)

    def get(self, key: Hashable) -> Value | None:
        return self._values.get(key)

    def put(self, key: Hashable, value: Value) -> None:
        with self._lock:
            self._values.pop(key, None)
            self._values[key] = value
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
