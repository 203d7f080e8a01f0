"""The commands that remit.toml names. They stand outside the repository, so no patch can weaken them."""

import json
import os
import sys
from pathlib import Path

IMAGES = Path(__file__).with_name("images")


def scenario():
    """Start the candidate's service, and ask it for a price."""
    import socket
    import subprocess

    with socket.create_server(("127.0.0.1", 0)) as listener:
        port, fd = listener.getsockname()[1], listener.fileno()
        subprocess.Popen([sys.executable, "-S", ".", str(fd)], pass_fds=[fd])  # remit ends it.
    print(f"total={ask(port, 'GET', '/quote/scenario/105/10')['total']}")


def cleanup():
    import sqlite3

    with sqlite3.connect(os.environ["DATABASE"]) as database:
        database.execute("DELETE FROM quotes WHERE customer = 'scenario'")


def build():
    """Pack the working folder into an image."""
    from zipfile import ZipFile

    with ZipFile(draft := image().with_suffix(".draft"), "w") as files:
        files.writestr("build.json", json.dumps({name: told(name) for name in ("commit", "version")}))
        for file in Path().glob("*.py"):
            files.write(file)
    draft.rename(image())


def find_build():
    import hashlib

    if not image().exists():
        sys.exit(210)
    print(f"sha256:{hashlib.sha256(image().read_bytes()).hexdigest()}")


def deploy(port, name):
    ask(int(port), "POST", f"/{name}", {name: told(name) for name in ("commit", "image", "version")})


def told(name):
    return os.environ[f"REMIT_{name.upper()}"]


def image():
    return IMAGES / f"{told('commit')}-{told('version')}.zip"


def ask(port, method, path, body=None):
    from http.client import HTTPConnection

    connection = HTTPConnection("127.0.0.1", port)
    connection.request(method, path, body and json.dumps(body))
    return json.load(connection.getresponse())


globals()[sys.argv[1]](*sys.argv[2:])
