// Slash commands. The daemon runs them, from the registry that every client shares. Those
// here have a screen of their own, or need this device.
import { consoleService, idOf, sessions } from "../api.ts";
import { counts } from "../fold.ts";
import { folderOf } from "../format.ts";
import type { ChatChoice } from "../gen/palyra/v1/console_pb.js";
import { go } from "../router.ts";
import { download } from "../ui/Artifact.tsx";
import type { Feed } from "./feed.ts";
import { goalOf } from "./send.ts";
import { uploadsOf } from "./Uploads.tsx";

export interface Offered {
  name: string;
  hint: string;
  description: string;
}

/** What a command has to show. */
export interface Reply {
  text: string;
  choices?: ChatChoice[];
  draft?: string;
}

const ownOffers: Offered[] = [
  { name: "attach", hint: "", description: "Attach a photo or a file to the next prompt" },
  { name: "copy", hint: "", description: "Copy the last answer" },
  { name: "export", hint: "", description: "Save this session as Markdown" },
  { name: "settings", hint: "", description: "Open the settings" },
];

export async function listCommands(session: string, signal?: AbortSignal): Promise<Offered[]> {
  const { commands } = await consoleService.listChatCommands({ session, pageSize: 1000 }, { signal });
  // /mcp needs the admin right, which no device has.
  return [...commands.filter(({ name }) => name !== "mcp"), ...ownOffers];
}

/** A line that starts with a path is a prompt, and so is one that starts with an image. */
export function isCommand(line: string): boolean {
  return /^\/[^\s/.]+(\s|$)|^![^[]/.test(line);
}

async function exportSession(session: string): Promise<Reply> {
  const parts: string[] = [];
  for await (const { text } of sessions.exportSession({ session })) parts.push(text);
  download(`palyra-${session}.md`, parts);
  return { text: "Saved among your downloads." };
}

async function copyAnswer(feed: Feed): Promise<Reply> {
  const answer = feed.talk.items.findLast((item) => item.kind === "answer" && counts(item));
  if (!answer) return { text: "There is no answer to copy yet." };
  await navigator.clipboard.writeText(answer.text);
  return { text: "Copied." };
}

async function help(session: string): Promise<Reply> {
  const lines = (await listCommands(session)).map(
    ({ name, hint, description }) => `- \`${`/${name} ${hint}`.trim()}\` ${description}`,
  );
  return { text: lines.join("\n") };
}

function screenOf(feed: Feed, line: string): string | undefined {
  const changes = `/sessions/${feed.id}/changes`;
  const workspace = feed.session.value ? folderOf(feed.session.value) : "";
  const fresh = `/new?${new URLSearchParams({ workspace }).toString()}`;
  return {
    "/diff": changes,
    "/workspace": changes,
    "/undo": `${changes}?preview=undo`,
    "/redo": `${changes}?preview=redo`,
    "/apply": feed.session.value?.worktree && `${changes}?preview=apply`,
    "/new": fresh,
    "/clear": fresh,
    "/worktree": `${fresh}&worktree`,
    "/status": "/",
    "/settings": "/settings",
  }[line];
}

export async function runCommand(feed: Feed, typed: string): Promise<Reply> {
  const line = typed.trim();
  const screen = screenOf(feed, line.toLowerCase());
  if (screen) {
    go(screen);
    return { text: "" };
  }
  switch (line.toLowerCase()) {
    case "/attach":
      document.querySelector<HTMLElement>(".composer input[type=file]")?.click();
      return { text: "" };
    case "/copy":
      return copyAnswer(feed);
    case "/export":
      return exportSession(feed.id);
    case "/help":
      return help(feed.id);
  }
  const uploads = uploadsOf(feed.id);
  const [attachments, until] = [uploads.value, goalOf(feed.id).value];
  const done = await consoleService.runChatCommand({ session: feed.id, line, attachments, until });
  // A command can take long, and what the user has changed meanwhile stays so.
  if (done.sessionId && (done.sessionId.ulid !== feed.id || done.until !== until)) goalOf(done.sessionId.ulid).value = done.until;
  uploads.value = [
    ...done.attachments.map(({ name, data, artifact }) => ({ name, data, artifact })),
    ...uploads.value.filter((upload) => !attachments.includes(upload)),
  ];
  feed.steps.value++;
  if (idOf(done.sessionId) !== feed.id) go(done.sessionId ? `/sessions/${done.sessionId.ulid}` : "/new");
  return done;
}
