"""A client on bare sockets, so that it is the server that is timed: `web_client.py JOB ARGUMENTS_JSON`."""

import asyncio
import json
import re
import sys
import time


class Connection:
    def __init__(self, port: int, token: str) -> None:
        self._port, self._token = port, token

    async def open(self) -> "Connection":
        self._reader, self._writer = await asyncio.open_connection("127.0.0.1", self._port, limit=2**24)
        return self

    def close(self) -> None:
        self._writer.close()

    async def send(self, path: str, body: object = None) -> bytes:
        """Gives the head of the answer."""
        data = b"" if body is None else json.dumps(body).encode()
        head = (
            f"{'POST' if data else 'GET'} {path} HTTP/1.1\r\nHost: localhost\r\nAuthorization: Bearer {self._token}\r\n"
        )
        head += "Accept: application/json, text/event-stream\r\n" if path.startswith("/mcp") else ""
        self._writer.write(
            f"{head}Content-Type: application/json\r\nContent-Length: {len(data)}\r\n\r\n".encode() + data
        )
        head = await self._reader.readuntil(b"\r\n\r\n")
        if not head.startswith(b"HTTP/1.1 20"):
            sys.exit(f"{path}: {head}")
        return head

    async def ask(self, path: str, body: object = None) -> bytes:
        length = re.search(rb"content-length: (\d+)", await self.send(path, body))
        return await (self._reader.readexactly(int(length[1])) if length else self._reader.readuntil(b"\r\n0\r\n\r\n"))


async def start(count: int, callers: int, **server: object) -> float:
    async def caller(connection: Connection) -> None:
        for number in range(count // callers):
            await connection.ask("/api/runs", {"workflow": "common", "input": number})

    connections = [await Connection(**server).open() for _ in range(callers)]
    began = time.perf_counter()
    await asyncio.gather(*map(caller, connections))
    return count / (time.perf_counter() - began)


async def start_many(count: int, **server: object) -> float:
    connection, began = await Connection(**server).open(), time.perf_counter()
    await connection.ask("/api/runs/many", {"workflow": "common", "inputs": list(range(count))})
    return count / (time.perf_counter() - began)


async def get(paths: list[str], rounds: int, **server: object) -> dict:
    connection, taken = await Connection(**server).open(), {path: [] for path in paths}
    for path in paths * rounds:
        began = time.perf_counter()
        await connection.ask(path)
        taken[path].append((time.perf_counter() - began) * 1000)
    return taken


async def follow(path: str, count: int, **server: object) -> None:
    connections = [await Connection(**server).open() for _ in range(count)]
    for connection in connections:
        await connection.send(path)
    print("following", flush=True)
    sys.stdin.read()  # It blocks the loop, so nothing is read from the streams.


if __name__ == "__main__":
    print(json.dumps(asyncio.run(globals()[sys.argv[1]](**json.loads(sys.argv[2])))))
