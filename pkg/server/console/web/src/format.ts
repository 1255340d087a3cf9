// Numbers, times and names, for people.
import { timestampDate, type Timestamp } from "@bufbuild/protobuf/wkt";
import { ApprovalMode, type Usage } from "./gen/palyra/v1/common_pb.js";
import type { Session } from "./gen/palyra/v1/session_pb.js";

export function count(n: number | bigint): string {
  return new Intl.NumberFormat("en", { notation: "compact", maximumFractionDigits: 1 }).format(n);
}

export function plural(n: number, noun: string): string {
  return `${n.toLocaleString("en")} ${noun}${n === 1 ? "" : "s"}`;
}

export function dollars(amount: number): string {
  return amount > 0 && amount < 0.005 ? "<$0.01" : `$${amount.toFixed(2)}`;
}

/** Returns the cost where it is known, and else the tokens. */
export function spent(usage: Usage | undefined): string {
  if (usage?.costUsd) return dollars(usage.costUsd);
  const tokens = usage ? usage.inputTokens + usage.outputTokens : 0n;
  return tokens ? `${count(tokens)} tokens` : "";
}

export function span(seconds: number): string {
  if (seconds < 60) return `${Math.round(seconds)} s`;
  if (seconds < 3600) return `${Math.round(seconds / 60)} min`;
  if (seconds < 48 * 3600) return `${+(seconds / 3600).toFixed(1)} h`;
  return `${+(seconds / 86400).toFixed(1)} days`;
}

/** Leaves out the present year, so that it fits a phone's line. */
export function when(time: Timestamp | undefined): string {
  if (!time) return "";
  const date = timestampDate(time);
  const year = date.getFullYear() === new Date().getFullYear() ? undefined : "numeric";
  const words = date.toLocaleString(undefined, { year, month: "short", day: "numeric", hour: "numeric", minute: "2-digit" });
  return words.replace(/ (?=[AP]M$)/, "\u00a0");
}

export function ago(time: Timestamp | undefined): string {
  if (!time) return "";
  const minutes = Math.floor((Date.now() - timestampDate(time).getTime()) / 60_000);
  if (minutes < 1) return "just now";
  if (minutes < 60) return `${minutes} min ago`;
  if (minutes < 24 * 60) return `${Math.floor(minutes / 60)} h ago`;
  return timestampDate(time).toLocaleDateString(undefined, { dateStyle: "medium" });
}

export function joined(...parts: (string | false | undefined)[]): string {
  return parts.filter(Boolean).join(" · ");
}

/** Returns Markdown as plain lines, for where only its beginning shows. */
export function gist(markdown: string): string {
  return markdown
    .replace(/^#{1,6} +/gm, "")
    .replace(/(^|\s)\*\*(\S.*?)\*\*(?=[\s.,:;?!]|$)/g, "$1$2")
    .replace(/\n\s+/g, "\n");
}

export function baseName(path: string): string {
  return path.split("/").findLast(Boolean) ?? path;
}

export function relative(workspace: string, path: string): string {
  return workspace && path.startsWith(workspace + "/") ? path.slice(workspace.length + 1) : path;
}

export function titleOf(session: Session | undefined): string {
  return session?.label || session?.title || session?.key || "New session";
}

/** Returns the folder that the user knows a session by, which for one in a copy is the original. */
export function folderOf(session: Session): string {
  return session.worktree?.origin ?? session.workspace;
}

/** Reports whether a folder is one that Palyra made for a session without a workspace. Those are named for an id. */
export function isScratch(folder: string): boolean {
  return /scratch\/[0-9A-Z]{26}$/i.test(folder);
}

export function placeOf(folder: string): string {
  return isScratch(folder) ? "scratch folder" : baseName(folder);
}

export const modeNames: Record<ApprovalMode, string> = {
  [ApprovalMode.UNSPECIFIED]: "",
  [ApprovalMode.DENY]: "plan",
  [ApprovalMode.ASK]: "ask",
  [ApprovalMode.AUTO]: "auto",
  [ApprovalMode.ALLOW]: "allow",
};

/** Spells out the characters that are invisible or reorder text, with which a command could pass for another. */
export function inert(text: string): string {
  return text.replace(/(?![\n\t])[\p{Cc}\p{Bidi_Control}\u200b\u2028\u2029\u2060\ufeff\u{e0000}-\u{e007f}]/gu, (unseen) => {
    return `⟨U+${(unseen.codePointAt(0) ?? 0).toString(16).toUpperCase().padStart(4, "0")}⟩`;
  });
}
