"""The file tools, on real files."""

import os

import pytest
from agents.test_tools_stock import OnSqlite, answers, corrections, stop

from desk import quoting
from remit.engine.tools import file_tools
from remit.host.testing import Call, Submit


def write(folder, files):
    for name, content in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(content if isinstance(content, bytes) else content.encode())


@pytest.fixture
def root(tmp_path):
    write(tmp_path / "root", {"notes.txt": "one\nThe Teapot\nthree\n", "src/app.py": "teapot = 1\n"})
    return tmp_path / "root"


def read(path, **position):
    return Call("read_file", path=path, **position)


class TestFiles(OnSqlite):
    async def test_list_search_and_read(self, make_host, root):
        calls = [
            Call("list_files"),
            Call("list_files", pattern="**/*.py"),
            Call("search_files", text="TEAPOT"),
            Call("search_files", text="teapot", path="notes.txt"),
            Call("search_files", text="t.*t"),
            read("./notes.txt", line=2),
        ]
        hits = [{"path": "notes.txt", "line": 2, "text": "The Teapot"}]
        assert await answers(make_host, file_tools(root), *calls) == [
            {"entries": ["notes.txt", "src/"]},
            {"entries": ["src/app.py"]},
            {"matches": [*hits, {"path": "src/app.py", "line": 1, "text": "teapot = 1"}]},
            {"matches": hits},
            {"matches": []},
            {"line": 2, "text": "The Teapot\nthree\n"},
        ]

    async def test_passage_over_several_lines_can_be_quoted(self, make_host, root):
        write(root, {"a.txt": b'\xef\xbb\xbfHe said "no".\r\n\tC:\\pot\r\ncaf\xe9\r\n'})
        quote = Submit(quoting('He said "no".\n\tC:\\pot'))
        (found,) = await answers(make_host, file_tools(root), read("a.txt"), submit=quote)
        assert found["text"] == 'He said "no".\n\tC:\\pot\ncaf\ufffd\n'

    async def test_odd_files(self, make_host, root):
        write(root, {"empty": "", "late": "a\n" * 5000 + "\0", "image": b"\x89PNG\0teapot", "z\udcff": "teapot"})
        calls = read("empty"), read("late"), read("image"), Call("search_files", text="teapot")
        empty, late, image, found = await answers(make_host, file_tools(root), *calls)
        assert (empty["text"], late["text"][-1], "binary" in image) == ("", "\ufffd", True)
        assert [each["path"] for each in found["matches"]] == ["notes.txt", "src/app.py", "z\ufffd"]

    async def test_nothing_outside_the_root_is_reached(self, make_host, root, tmp_path):
        write(tmp_path, {"root-other/private": "teapot"})
        links = {"file": "../root-other/private", "folder": "../root-other", "loop": "loop", "past": "loop/../folder"}
        for name, target in (links | {"inside": "notes.txt", "src/up": ".."}).items():
            (root / name).symlink_to(target)
        os.mkfifo(root / "fifo")
        paths = ["../root-other/private", str(root / "notes.txt"), "file", "folder/private", "past/private", "loop"]
        paths += ["fifo", "a\0b", "src", "missing", "notes.txt/x", "x" * 300]
        others = (
            Call("list_files", path="folder"),
            Call("search_files", text="teapot", path=".."),
            read("inside", line=9),
        )
        await corrections(make_host, file_tools(root), *map(read, paths), *others)
        calls = Call("list_files"), Call("search_files", text="teapot"), Call("search_files", text="a", path="fifo")
        listed, found, fifo = await answers(make_host, file_tools(root), *calls)
        assert (listed["entries"], fifo["matches"]) == (["inside", "notes.txt", "src/"], [])
        assert [each["path"] for each in found["matches"]] == ["inside", "notes.txt", "src/app.py"]

    async def test_secrets_are_withheld_unless_the_maker_opts_in(self, make_host, root):
        secrets, internal = [".env", ".ssh/config", "src/TLS.KEY"], [".git/config", "src/.remit/notes"]
        write(root, dict.fromkeys(secrets + internal, "hunter2"))
        (root / "harmless").symlink_to(".env")
        told = await corrections(make_host, file_tools(root), *map(read, [*secrets, *internal, "harmless"]))
        assert all("withheld" in each for each in told)
        tools = file_tools(root), file_tools(root, prefix="all_", secrets=True)
        calls = Call("list_files"), Call("search_files", text="hunter2"), Call("all_search_files", text="hunter2")
        listed, none, found = await answers(make_host, tools, *calls)
        assert (listed["entries"], none["matches"]) == (["notes.txt", "src/"], [])
        assert (listed["cut"][-13:], none["cut"][-26:]) == (": .env, .ssh.", ": .env, .ssh, src/TLS.KEY.")
        assert {each["path"] for each in found["matches"]} == {*secrets, "harmless"}

    async def test_a_cut_says_how_to_go_on(self, make_host, root):
        long, wide = "".join(f"line {n:04}\n" for n in range(2000)), "x" * 13_000 + "needle" + "y" * 500
        write(root, {"long": long, "wide": wide, **{f"many/{n:03}": "" for n in range(201)}})
        calls = [
            *(read("long"), read("long", line=1201), read("wide"), read("wide", column=12_001)),
            *(Call("list_files", path="many", skip=skip) for skip in (0, 200)),
            *(Call("search_files", text="line 00", skip=skip) for skip in (0, 50)),
            Call("search_files", text="needle"),
        ]
        *parts, needle = await answers(make_host, file_tools(root), *calls)
        cuts = ["line=1201.", "", "column=12001.", "", "skip=200.", "", "skip=50.", ""]
        assert [each.get("cut", "").rpartition(" ")[2] for each in parts] == cuts
        assert "".join(each["text"] for each in parts[:4]) == long + wide
        assert (parts[5]["entries"], parts[7]["matches"][0]["line"]) == (["many/200"], 51)
        excerpt = needle["matches"][0]["text"]
        assert (len(excerpt), "needle" in excerpt) == (240, True)

    async def test_size_and_time_are_bounded(self, make_host, root):
        write(root, {"big/log": ("x" * 1023 + "\n") * (16 * 1024 + 1)})
        tools = file_tools(root), file_tools(root, prefix="hasty_", timeout=0.001)
        calls = read("big/log", line=16 * 1024), Call("search_files", text="y"), Call("hasty_search_files", text="z")
        last, found, hasty = await answers(make_host, tools, *calls)
        assert ("16 MiB" in last["cut"], "16 MiB of big/log" in found["cut"]) == (True, True)
        assert "Time ran out" in hasty["cut"]

    async def test_root_may_depend_on_the_run_and_a_missing_one_stops_it(self, make_host, root):
        tools = file_tools(lambda ctx: root / "src" if ctx.run_id else None)
        assert await answers(make_host, tools, Call("list_files")) == [{"entries": ["app.py"]}]
        for gone in (root / "gone", lambda ctx: ""):
            assert "root is not a folder" in await stop(make_host, file_tools(gone), read("notes.txt"))
