#!/bin/bash
# An asyncio server and 300 clients of its own, which arrive over six seconds and chat.
# programs: python3
# cores: 0
# shellcheck source=tests/census/lib.bash
source "$(dirname "$0")/lib.bash"
watched python3 - <<'END'
import asyncio
async def echo(reader, writer):
    while line := await reader.readline():
        writer.write(line)
    writer.close()
async def chat(n):
    await asyncio.sleep(n / 50)
    reader, writer = await asyncio.open_unix_connection("socket")
    for _ in range(12):
        writer.write(b"hello\n")
        assert await reader.readline() == b"hello\n"
        await asyncio.sleep(0.5)
    writer.close()
    return n
async def main():
    async with await asyncio.start_unix_server(echo, "socket", backlog=300):
        print(sum(await asyncio.gather(*map(chat, range(300)))))
        await asyncio.sleep(0.5)
asyncio.run(main())
END
