// An MCP server behind OAuth, made of the official SDK's server and authorization router. It prints its URL.
// POST /control/expire ends every access token, and /control/revoke the refresh tokens too.
import { randomUUID } from "node:crypto";
import type { AddressInfo } from "node:net";
import { InvalidGrantError, InvalidTokenError } from "@modelcontextprotocol/sdk/server/auth/errors.js";
import { requireBearerAuth } from "@modelcontextprotocol/sdk/server/auth/middleware/bearerAuth.js";
import type { AuthorizationParams, OAuthServerProvider } from "@modelcontextprotocol/sdk/server/auth/provider.js";
import { getOAuthProtectedResourceMetadataUrl, mcpAuthRouter } from "@modelcontextprotocol/sdk/server/auth/router.js";
import { createMcpExpressApp } from "@modelcontextprotocol/sdk/server/express.js";
import { McpServer, ResourceTemplate } from "@modelcontextprotocol/sdk/server/mcp.js";
import { StreamableHTTPServerTransport } from "@modelcontextprotocol/sdk/server/streamableHttp.js";
import type { OAuthClientInformationFull, OAuthTokens } from "@modelcontextprotocol/sdk/shared/auth.js";
import type { IncomingMessage, ServerResponse } from "node:http";
import { z } from "zod";

const app = createMcpExpressApp();
const listener = app.listen(0, "127.0.0.1");
await new Promise((listening) => listener.once("listening", listening));
const issuerUrl = new URL(`http://127.0.0.1:${(listener.address() as AddressInfo).port}`);
const resourceServerUrl = new URL("/mcp", issuerUrl);

const clients = new Map<string, OAuthClientInformationFull>();
const codes = new Map<string, AuthorizationParams>();
const access = new Set<string>();
const refresh = new Set<string>();

function issue(known: boolean, resource?: URL): OAuthTokens {
  if (!known || resource?.href !== resourceServerUrl.href) throw new InvalidGrantError("the grant or the resource is wrong");
  const tokens = { access_token: `access-${randomUUID()}`, refresh_token: `refresh-${randomUUID()}` };
  access.add(tokens.access_token);
  refresh.add(tokens.refresh_token);
  return { ...tokens, token_type: "bearer", expires_in: 3600 };
}

const provider: OAuthServerProvider = {
  clientsStore: {
    getClient: (id) => clients.get(id),
    registerClient(asked) {
      const client = { ...asked, client_id: randomUUID() };
      clients.set(client.client_id, client);
      return client;
    },
  },
  async authorize(_client, params, res) {
    const code = randomUUID();
    codes.set(code, params);
    res.redirect(`${params.redirectUri}?${new URLSearchParams({ code, state: params.state ?? "" })}`);
  },
  challengeForAuthorizationCode: async (_client, code) => codes.get(code)?.codeChallenge ?? "",
  exchangeAuthorizationCode: async (_client, code, _verifier, _redirect, resource) => issue(codes.delete(code), resource),
  exchangeRefreshToken: async (_client, token, _scopes, resource) => issue(refresh.delete(token), resource),
  async verifyAccessToken(token) {
    if (!access.has(token)) throw new InvalidTokenError("it has expired");
    return { token, clientId: "", scopes: ["notes"], expiresAt: Date.now() / 1000 + 3600 };
  },
};

function notes(): McpServer {
  const server = new McpServer({ name: "notes", version: "1" }, { instructions: "Count before you quote." });
  server.registerTool("count", { outputSchema: { open: z.number() } }, () => ({
    content: [{ type: "text", text: "Some are open." }],
    structuredContent: { open: 17 },
  }));
  server.registerTool("token", {}, (extra) => ({ content: [{ type: "text", text: `You sent ${extra.authInfo?.token}` }] }));
  server.registerResource("rules", "notes://rules", {}, (uri) => ({ contents: [{ uri: uri.href, text: "Be brief." }] }));
  server.registerResource("note", new ResourceTemplate("notes://note/{id}", { list: undefined }), {}, () => ({ contents: [] }));
  server.registerPrompt("triage", { argsSchema: { team: z.string(), focus: z.string().optional() } }, ({ team, focus }) => ({
    messages: [{ role: "user", content: { type: "text", text: `Triage for ${team}, minding ${focus}.` } }],
  }));
  return server;
}

app.use(mcpAuthRouter({ provider, issuerUrl, resourceServerUrl, scopesSupported: ["notes"] }));
app.post("/control/:what", (req: { params: { what: string } }, res: ServerResponse) => {
  access.clear();
  if (req.params.what === "revoke") refresh.clear();
  res.end();
});
const guard = requireBearerAuth({ verifier: provider, resourceMetadataUrl: getOAuthProtectedResourceMetadataUrl(resourceServerUrl) });
app.all("/mcp", guard, async (req: IncomingMessage & { body: unknown }, res: ServerResponse) => {
  if (req.method !== "POST") return res.writeHead(405).end();
  const transport = new StreamableHTTPServerTransport({ sessionIdGenerator: undefined });
  await notes().connect(transport);
  await transport.handleRequest(req, res, req.body);
});
console.log(resourceServerUrl.href);
