"""Serving on standard input and output, also to a client that gave up on its version probe.

A client may open with `server/discover`, and fall back on `initialize` if the server is slow to
start. The SDK lets a connection's first request fix its protocol, and would refuse the fallback.
So the probe is answered on a connection of its own.
"""

import asyncio

import anyio
from anyio.abc import ObjectSendStream
from mcp.server.lowlevel import Server
from mcp.server.mcpserver import MCPServer
from mcp.server.runner import serve_dual_era_loop
from mcp.server.stdio import stdio_server
from mcp.shared.message import SessionMessage

from capscout.files.threads import keep_awake

Incoming = SessionMessage | Exception


async def serve(server: MCPServer[None]) -> None:
    keep_awake()
    protocol = server._lowlevel_server  # The SDK has no public way to serve on given streams.
    async with stdio_server() as (incoming, outgoing), anyio.create_task_group() as tasks:

        async def route(connection: ObjectSendStream[Incoming]) -> None:
            async with connection:
                async for each in incoming:
                    request = each.message if isinstance(each, SessionMessage) else None
                    if getattr(request, "method", None) == "server/discover" and hasattr(
                        request, "id"
                    ):
                        await outgoing.send(await _reply_to(each, protocol))
                    else:
                        await connection.send(each)

        connection, requests = anyio.create_memory_object_stream[Incoming]()
        tasks.start_soon(route, connection)
        await protocol.run(requests, outgoing, protocol.create_initialization_options())


async def _reply_to(probe: Incoming, protocol: Server[None]) -> SessionMessage:
    client, requests = anyio.create_memory_object_stream[Incoming](1)
    responses, replies = anyio.create_memory_object_stream[SessionMessage](1)

    async with replies, client:
        serving = asyncio.create_task(
            serve_dual_era_loop(protocol, requests, responses, lifespan_state=None)
        )
        await client.send(probe)
        reply = await replies.receive()
    await serving
    return reply
