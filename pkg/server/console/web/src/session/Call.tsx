// A tool call: one line, which opens to all that is known of it.
import {
  Check,
  ChevronRight,
  FilePen,
  FileText,
  Globe,
  ListTree,
  Search,
  SquareTerminal,
  Wrench,
  X,
  type LucideIcon,
} from "lucide-preact";
import type { JSX } from "preact";
import { useState } from "preact/hooks";
import { asChanges, FileList } from "../changes/FileList.tsx";
import { callState, ended, toolOf, type CallState, type Item } from "../fold.ts";
import { inert, joined, span } from "../format.ts";
import { ToolKind, type ToolProposal } from "../gen/palyra/v1/common_pb.js";
import { Files, SaveArtifact } from "../ui/Artifact.tsx";
import { Output } from "../ui/Output.tsx";
import { Stat } from "../ui/parts.tsx";
import { Subtasks } from "./Subtasks.tsx";

const icons: Record<ToolKind, LucideIcon> = {
  [ToolKind.UNSPECIFIED]: Wrench,
  [ToolKind.READ]: FileText,
  [ToolKind.EDIT]: FilePen,
  [ToolKind.SEARCH]: Search,
  [ToolKind.EXECUTE]: SquareTerminal,
  [ToolKind.THINK]: ListTree,
  [ToolKind.FETCH]: Globe,
};

const liveLines = 6;

// eslint-disable-next-line no-control-regex -- a terminal's colours begin with a control character
const plainOutput = (text: string) => text.replace(/\x1b\[[\d;?]*[A-Za-z]/g, "").trimEnd();

function Mark({ state }: { state: CallState }): JSX.Element {
  const [tone, picture] = {
    proposed: ["idle", <span class="dot" />] as const,
    running: ["works", <span class="spinner" />] as const,
    succeeded: ["good", <Check />] as const,
    failed: ["bad", <X />] as const,
  }[state];
  return (
    <span class={`mark bare ${tone}`} role="img" aria-label={state}>
      {picture}
    </span>
  );
}

export function Arguments({ call }: { call: ToolProposal }): JSX.Element {
  return (
    <dl class="arguments">
      {Object.entries(call.input ?? {}).map(([name, value]) => (
        <div key={name}>
          <dt>{inert(name)}</dt>
          <dd>{inert(typeof value === "string" ? value : JSON.stringify(value, null, 2))}</dd>
        </div>
      ))}
    </dl>
  );
}

interface Props {
  item: Item;
  session: string;
  workspace: string;
}

function Particulars({ item, session, workspace }: Props): JSX.Element {
  const { proposal, result, decision } = item;
  const diffs = result?.diffs.length ? result.diffs : (proposal?.diffs ?? []);
  const took = result?.duration && Number(result.duration.seconds) >= 1 && span(Number(result.duration.seconds));
  const by = decision?.decidedBy && `${decision.allowed ? "allowed" : "denied"} by ${decision.decidedBy}`;
  return (
    <div class="call-body stack tight">
      {proposal?.command ? (
        <pre class="command">{inert(proposal.command)}</pre>
      ) : (
        proposal && !diffs.length && <Arguments call={proposal} />
      )}
      {diffs.length > 0 && <FileList changes={asChanges(diffs)} workspace={workspace} />}
      {item.text && (!diffs.length || item.failed || proposal?.command) && (
        <Output text={plainOutput(item.text)} growing={!result} />
      )}
      <div class="row">
        <span class="hint grow">
          {joined(
            toolOf(item),
            result?.exitCode !== undefined && `exit ${result.exitCode}`,
            took,
            by,
            item.delegated && "a sub-task's",
          )}
        </span>
        {result?.artifact && <SaveArtifact session={session} artifact={result.artifact} label="The whole output" />}
      </div>
    </div>
  );
}

export function Call(props: Props): JSX.Element {
  const [open, setOpen] = useState(false);
  const { proposal, result, text, subtasks } = props.item;
  const state = callState(props.item);
  const Icon = icons[proposal?.kind ?? ToolKind.UNSPECIFIED];
  const sum = (side: "added" | "removed") => result?.diffs.reduce((total, diff) => total + diff[side], 0) ?? 0;
  const link = result?.link && /^https?:\/\//.test(result.link) ? result.link : "";
  return (
    <div class="call">
      <details onToggle={(event) => setOpen(event.currentTarget.open)}>
        <summary>
          <Icon class="faint" />
          <span class="tool">{proposal?.purpose || toolOf(props.item)}</span>
          <span class="clip grow subject">{inert(proposal?.title ?? "")}</span>
          {!!result?.diffs.length && <Stat added={sum("added")} removed={sum("removed")} />}
          <Mark state={state} />
          <ChevronRight class="chevron" />
        </summary>
        {open && <Particulars {...props} />}
      </details>
      {!open && state === "running" && text && (
        <pre class="output live">{plainOutput(text.slice(-2000)).split("\n").slice(-liveLines).join("\n")}</pre>
      )}
      {subtasks && (open || subtasks.some(({ task }) => !ended(task.state))) && <Subtasks tree={subtasks} />}
      <Files session={props.session} files={result?.images} />
      {link && (
        <a class="clip call-link" href={link} target="_blank" rel="noopener noreferrer">
          Open {link}
        </a>
      )}
    </div>
  );
}
