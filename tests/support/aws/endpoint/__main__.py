"""Serves moto, and the scripted endpoint in front of it:

    python -m endpoint PORT MOTO_PORT IAM_POLICY

Tests steer it with POST /script/COMMAND, whose body holds the arguments as JSON.
"""

import json
import logging
import sys
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

from moto.server import ThreadedMotoServer

from .account import LOOPBACK, Account


class Server(ThreadingHTTPServer):
    request_queue_size = 128

    def __init__(self, port, moto_port, policy_path):
        super().__init__((LOOPBACK, port), Handler)
        self.moto_port, self.policy_path = moto_port, policy_path
        self.account = None

    def reset(self):
        if self.account:
            self.account.released.set()
        self.account = Account(self.moto_port, self.policy_path)
        return self.account.seeded

    def _commands(self):
        account = self.account
        return {
            "set": lambda **settings: account.script.update(settings),
            "calls": lambda: [dict(call) for call in account.calls],
            "violations": lambda: account.violations,
            "instances": account.instances,
            "boto": account.boto,
            "denial": account.policy.first_denied,
            "amend": account.compute.amend,
        }

    def command(self, name, arguments):
        try:
            perform = self.reset if name == "reset" else self._commands()[name]
            return 200, json.dumps(perform(**arguments), default=str).encode()
        except Exception as error:
            return 500, repr(error).encode()


class Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def handle(self):
        # Tests kill tenon in the middle of calls.
        with suppress(ConnectionError):
            super().handle()

    def do_POST(self):
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        if self.path.startswith("/script/"):
            reply = self.server.command(self.path.removeprefix("/script/"), json.loads(body))
        else:
            reply = self.server.account.answer(self.command, self.path, self.headers, body)
        if reply is None:
            self.close_connection = True
            return
        self.send_response_only(reply[0])
        self.send_header("Content-Length", str(len(reply[1])))
        self.end_headers()
        self.wfile.write(reply[1])

    do_GET = do_POST


if __name__ == "__main__":
    port, moto_port = map(int, sys.argv[1:3])
    logging.getLogger("werkzeug").setLevel(logging.ERROR)
    ThreadedMotoServer(LOOPBACK, moto_port, verbose=False).start()
    server = Server(port, moto_port, Path(sys.argv[3]))
    print("listening", flush=True)
    server.serve_forever()
