from types import SimpleNamespace

import pytest

from chats import Obliging, Room, message


@pytest.fixture
def open_room(make_host):
    """`say` stores a message, and `do` also waits until it has been handled."""

    async def open_room(*access, room=None, model=None, **options):
        room, model = room or Room(*access), model or Obliging()
        host = await make_host(channels=[room], model=model, **options)

        def say(text, **more):
            return host.receive(room.name, message(text, **more))

        async def do(text, **more):
            await (run := await say(text, **more)).result(30)
            return run

        return SimpleNamespace(
            host=host, room=room, model=model, say=say, do=do, idle=lambda: host.work(until_idle=True)
        )

    return open_room
