"""A JSON server on a free local port."""

import json
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer


class JsonServer:
    """A subclass's `answer(method, path, headers, body)` gives a status, a body and headers, or None to hang up."""

    def __enter__(self):
        answer = self.answer

        class Handler(BaseHTTPRequestHandler):
            def handle_any(self):
                given = self.rfile.read(int(self.headers.get("Content-Length", 0)))
                if found := answer(self.command, self.path, self.headers, given and json.loads(given)):
                    status, body, headers = found
                    self.send_response(status)
                    for name, value in {"Content-Type": "application/json", **headers}.items():
                        self.send_header(name, value)
                    self.end_headers()
                    self.wfile.write(json.dumps(body).encode())

            do_GET = do_POST = do_PUT = do_PATCH = handle_any

            def log_message(self, *_):
                pass

        self._server = HTTPServer(("127.0.0.1", 0), Handler)
        self.port = self._server.server_port
        self.url = f"http://127.0.0.1:{self.port}"
        self._thread = threading.Thread(target=self._server.serve_forever, args=[0.01])
        self._thread.start()
        return self

    def __exit__(self, *_):
        self._server.shutdown()
        self._thread.join()
        self._server.server_close()
