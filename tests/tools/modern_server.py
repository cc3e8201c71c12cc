"""A server on the official SDK. Over HTTP it wants a sign-in; on stdio it is of 2026 only."""

import secrets
import socket
import sys
import time

import uvicorn
from mcp import MCPError
from mcp.server.auth import provider as auth
from mcp.server.auth.settings import AuthSettings, ClientRegistrationOptions
from mcp.server.mcpserver import Context, MCPServer
from mcp.shared.auth import OAuthToken


class Provider:
    """It signs anybody in."""

    def __init__(self):
        self.known = {}

    async def get_client(self, client_id):
        return self.known.get(client_id)

    async def register_client(self, client):
        self.known[client.client_id] = client

    async def authorize(self, client, params):
        code = secrets.token_hex(20)
        fields = params.model_dump(exclude={"state", "scopes"})
        self.known[code] = auth.AuthorizationCode(
            code=code, scopes=[], expires_at=time.time() + 99, client_id=client.client_id, **fields
        )
        return auth.construct_redirect_uri(str(params.redirect_uri), code=code, state=params.state)

    async def load_authorization_code(self, client, code):
        return self.known.get(code)

    async def exchange_authorization_code(self, client, code):
        token = secrets.token_hex(20)
        self.known[token] = auth.AccessToken(
            token=token, client_id=client.client_id, scopes=[], resource=code.resource
        )
        return OAuthToken(access_token=token, token_type="Bearer", expires_in=3600)

    async def load_access_token(self, token):
        return self.known.get(token)


def over_http():
    listener = socket.create_server(("127.0.0.1", 0))
    url = f"http://127.0.0.1:{listener.getsockname()[1]}"
    settings = AuthSettings(
        issuer_url=url,
        resource_server_url=f"{url}/mcp",
        client_registration_options=ClientRegistrationOptions(enabled=True),
    )
    server = MCPServer("locked", auth_server_provider=Provider(), auth=settings)
    server.add_tool(lambda: "the secret", name="secret")
    print(f"{url}/mcp", flush=True)
    config = uvicorn.Config(server.streamable_http_app(), log_level="error")
    uvicorn.Server(config).run([listener])


def on_stdio():
    async def no_handshake(context, call_next):
        if context.method == "initialize":
            raise MCPError(-32601, "Method not found")
        return await call_next(context)

    server = MCPServer("modern", middleware=[no_handshake])

    @server.tool()
    async def grow(context: Context) -> str:
        server.add_tool(lambda: "new", name="grown")
        await context.notify_tools_changed()
        return context.protocol_version

    server.run()


over_http() if sys.argv[1:] == ["http"] else on_stdio()
