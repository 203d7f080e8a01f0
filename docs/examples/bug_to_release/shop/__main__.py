"""The shop's service. It serves on the listening socket that it is given, and keeps each quote in DATABASE."""

import hashlib
import json
import os
import socket
import sqlite3
import sys
from contextlib import closing
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path
from zipfile import ZipFile

from prices import discounted


class Shop(BaseHTTPRequestHandler):
    def do_GET(self):
        match self.path.split("/")[1:]:
            case ["status"]:
                image = Path(sys.argv[0])
                with ZipFile(image) as files:
                    said = json.loads(files.read("build.json"))
                said |= {"image": f"sha256:{hashlib.sha256(image.read_bytes()).hexdigest()}", "ready": True}
            case ["quote", customer, cents, percent]:
                said = {"total": discounted(int(cents), int(percent))}
                with closing(sqlite3.connect(os.environ["DATABASE"])) as database, database:
                    database.execute("INSERT INTO quotes VALUES (?, ?)", (customer, said["total"]))
            case _:
                said = "the shop"
        self.send_response(200)
        self.end_headers()
        self.wfile.write(json.dumps(said).encode())

    def log_message(self, *_):
        pass


server = HTTPServer(("", 0), Shop, bind_and_activate=False)
server.socket = socket.socket(fileno=int(sys.argv[1]))
server.serve_forever()
