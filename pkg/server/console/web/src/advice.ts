// The daemon's messages name the next step as a command for a terminal. Where the console has a control for that step, the
// command is left out. One that only a terminal can take stays.
import { RunState, type Run } from "./gen/palyra/v1/common_pb.js";

const continuing = /(,? and needs continuing:| \(--max-rounds\); go on with:) palyra agent run --session-id .* continue$/s;

const rewordings: [RegExp, string][] = [
  [continuing, ""],
  [/; (answer|give it) with `palyra approvals .*$/, ""],
  [/; see `palyra (approvals|cron) list`$/, ""],
  [/; `palyra (approvals|sessions) list` shows them$/, ""],
  [/go on with `palyra (sessions|cron) resume \w+`/, "resume it"],
  [/then run `palyra (sessions|cron) resume \w+`/, "then resume it"],
  [/`palyra cron resume \w+` goes on/, "if you resume it, it goes on"],
  [/stop it with `palyra sessions abort \w+`/, "stop it"],
  [/run `palyra sessions queue resume \w+`/, "send `/queue resume`"],
];

/** Puts one of the daemon's messages in the console's terms. */
export function reworded(message: string): string {
  const said = rewordings.reduce((text, [command, words]) => text.replace(command, words), message);
  // It may begin with a file's name, which stays as it is.
  return said.replace(/^[a-z](?=[a-z']*[\s:,])/, (letter) => letter.toUpperCase());
}

/** Is `reworded` for a text that holds a run's message. What the run was refused is granted from its question. */
export function saidOf(run: Pick<Run, "refusals"> | undefined, message: string): string {
  return reworded((run?.refusals ?? []).reduce((text, { command }) => text.replace(` (${command})`, ""), message));
}

/** Reports whether a run stopped short, and the prompt "continue" takes its work up. */
export function needsContinuing(run: Pick<Run, "state" | "message">): boolean {
  return (run.state === RunState.LIMITED || run.state === RunState.FAILED) && continuing.test(run.message);
}
