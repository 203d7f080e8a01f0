"""A very small hosting platform. A deploy ends the service's process, and starts another from the new image."""

import socket
import sqlite3
import subprocess
import sys
from contextlib import closing

from json_server import JsonServer


class Hosting(JsonServer):
    def __init__(self, folder):
        self.folder = folder
        self.deploys = []
        # The platform keeps each port open, so a request made during a restart waits for the new process.
        self._listeners = {name: socket.create_server(("127.0.0.1", 0)) for name in ("uat", "production")}
        self.urls = {name: f"http://127.0.0.1:{each.getsockname()[1]}" for name, each in self._listeners.items()}
        self.processes = {}
        for name in self.urls:
            with closing(sqlite3.connect(folder / f"{name}.db")) as database:
                database.execute("CREATE TABLE quotes (customer, total)")

    def answer(self, method, path, headers, body):
        self.deploys.append((path[1:], body["version"]))
        self.restart(path[1:], body["commit"], body["version"])
        return 200, {"deployed": True}, {}

    def restart(self, name, commit, version):
        self.stop(name)
        image, fd = self.folder / "images" / f"{commit}-{version}.zip", self._listeners[name].fileno()
        env = {"DATABASE": str(self.folder / f"{name}.db")}
        self.processes[name] = subprocess.Popen([sys.executable, "-S", image, str(fd)], pass_fds=[fd], env=env)

    def stop(self, name):
        if process := self.processes.pop(name, None):
            process.kill()
            process.wait()

    def __exit__(self, *_):
        super().__exit__()
        for name, listener in self._listeners.items():
            self.stop(name)
            listener.close()
