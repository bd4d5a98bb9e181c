"""EC2's idempotency tokens, which moto ignores."""

import threading

from .wire import Refusal, Violation


class Tokens:
    def __init__(self):
        self._replies = {}
        self._lock = threading.Lock()

    def once(self, request, act):
        """A repeated token gets the first reply, but only for the same parameters."""
        token = request.get("ClientToken", "")
        if len(token) > 64 or not token.isascii():
            raise Violation("a ClientToken is at most 64 ASCII characters")
        with self._lock:
            if not token or token not in self._replies:
                self._replies[token] = (request, act())
            first, reply = self._replies[token]
        if first != request:
            raise Refusal("IdempotentParameterMismatch")
        return reply
