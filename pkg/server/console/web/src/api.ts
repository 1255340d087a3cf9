// The daemon's public API, with this device's token.
import { Code, ConnectError, createClient, type Interceptor } from "@connectrpc/connect";
import { createConnectTransport } from "@connectrpc/connect-web";
import { signal } from "@preact/signals";
import { reworded } from "./advice.ts";
import { ConsoleService } from "./gen/palyra/v1/console_pb.js";
import { ApprovalsService, GatewayService } from "./gen/palyra/v1/gateway_pb.js";
import { SessionService } from "./gen/palyra/v1/session_pb.js";
import { WorkService } from "./gen/palyra/v1/work_pb.js";
import { stored } from "./storage.ts";

/** This device's token. Local storage belongs to one origin, port included, which a cookie does not. */
export const token = stored("token", "");

/** Set once the daemon has refused the token. That is kept, since one from a backup can be turned on again. */
export const refused = signal(false);

const bearer: Interceptor = (next) => async (request) => {
  if (request.header.has("Authorization")) return next(request);
  const sent = token.value;
  request.header.set("Authorization", `Bearer ${sent}`);
  try {
    return await next(request);
  } catch (error) {
    if (hasCode(error, Code.Unauthenticated) && sent === token.value) refused.value = true;
    throw error;
  }
};

export const transport = createConnectTransport({
  baseUrl: location.origin,
  useBinaryFormat: true,
  interceptors: [bearer],
  // Long enough for a summary by a slow model. Streams and polls set their own.
  defaultTimeoutMs: 10 * 60_000,
  fetch: (input, init) => fetch(input, { ...init, credentials: "omit" }),
});

export const gateway = createClient(GatewayService, transport);
export const sessions = createClient(SessionService, transport);
export const approvals = createClient(ApprovalsService, transport);
export const work = createClient(WorkService, transport);
export const consoleService = createClient(ConsoleService, transport);

export function hasCode(error: unknown, ...codes: Code[]): boolean {
  return error instanceof ConnectError && codes.includes(error.code);
}

/** Reports whether the daemon gave no answer, so that the same call may work later. */
export function isLost(error: unknown): boolean {
  return hasCode(error, Code.Unknown, Code.Unavailable, Code.DeadlineExceeded, Code.Canceled);
}

/** Returns what an error says to a person. */
export function messageOf(error: unknown): string {
  if (hasCode(error, Code.Unknown, Code.DeadlineExceeded)) {
    return "The daemon did not answer. Check your connection and that Palyra is running, then try again.";
  }
  return reworded(error instanceof ConnectError ? error.rawMessage : error instanceof Error ? error.message : String(error));
}

export function idOf(id: { ulid: string } | undefined): string {
  return id?.ulid ?? "";
}

/** Fetches every page of a list. */
export async function allPages<Page extends { nextPageToken: string }>(
  fetchPage: (paging: { pageSize: number; pageToken: string }) => Promise<Page>,
): Promise<Page[]> {
  const pages: Page[] = [];
  let pageToken = "";
  do {
    const page = await fetchPage({ pageSize: 1000, pageToken });
    pages.push(page);
    pageToken = page.nextPageToken;
  } while (pageToken);
  return pages;
}
