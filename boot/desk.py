"""The trainer, used through its commands."""

import json
import socket
import subprocess
import sys
from pathlib import Path
from typing import Any

from boot.host import wait_for
from boot.versions import Version


class Desk:
    def __init__(self, version: Version, home: Path) -> None:
        self.version, self.home = version, home
        with socket.create_server(("127.0.0.1", 0)) as free:
            self.port: int = free.getsockname()[1]
        self._server: subprocess.Popen[bytes] | None = None

    def __call__(self, *arguments: str | Path) -> str:
        return self.version.python("-m", "trainer", *arguments, "--home", self.home)

    def json(self, *arguments: str) -> Any:
        return json.loads(self(*arguments, "--json"))

    def trips(self) -> list[Any]:
        return list(self.json("trips"))

    def serve(self) -> None:
        options = ["--host", "127.0.0.1", "--port", str(self.port), "--console-port", "0", "--home", str(self.home)]
        with self.home.with_name("serve.log").open("a") as log:
            command = [sys.executable, "-m", "trainer", "serve", *options]
            self._server = subprocess.Popen(command, env=self.version.env, stdout=log, stderr=log)
        wait_for("the trainer to listen", self._listens, 120, every_s=0.5)

    def stop(self) -> None:
        if self._server:
            self._server.terminate()
            self._server.wait()

    def _listens(self) -> bool:
        assert self._server and self._server.poll() is None, "The trainer has ended. See serve.log."
        with socket.socket() as probe:
            return probe.connect_ex(("127.0.0.1", self.port)) == 0
