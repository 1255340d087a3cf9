// A question from an agent, whole, with the ways to answer it.
import type { MessageInitShape } from "@bufbuild/protobuf";
import { ChevronRight, Hand } from "lucide-preact";
import type { JSX } from "preact";
import { useEffect, useState } from "preact/hooks";
import { approvals, idOf } from "../api.ts";
import { asChanges, FileList } from "../changes/FileList.tsx";
import { inert, placeOf } from "../format.ts";
import {
  GrantScope,
  Risk,
  type Question,
  type ToolApprovalRequest,
  type ToolApprovalResponseSchema,
  type ToolProposal,
} from "../gen/palyra/v1/common_pb.js";
import { submitting, useAction } from "../hooks.ts";
import { Arguments } from "../session/Call.tsx";
import { stored } from "../storage.ts";
import { Markdown } from "../ui/Markdown.tsx";
import { Field, Problem, Said } from "../ui/parts.tsx";
import { headingOf } from "./Home.tsx";

/** A question can appear under a finger that is on its way to something else. */
const armMs = 500;

type Answer = Omit<MessageInitShape<typeof ToolApprovalResponseSchema>, "$typeName">;

interface Answering {
  disabled: boolean;
  answer: (answer: Answer) => void;
  onDeny: () => void;
}

function Subject({ call, workspace }: { call: ToolProposal; workspace: string }): JSX.Element {
  const shown = call.command !== "" || call.diffs.length > 0;
  return (
    <>
      {call.command && <pre class="command">{inert(call.command)}</pre>}
      {call.diffs.length > 0 && <FileList changes={asChanges(call.diffs)} workspace={workspace} />}
      {!shown && <pre class="command plain">{inert(call.title || call.tool)}</pre>}
      {Object.keys(call.input ?? {}).length > (call.command ? 1 : 0) && (
        <details class="aside" open={!shown}>
          <summary>
            All its arguments
            <ChevronRight class="chevron" />
          </summary>
          <Arguments call={call} />
        </details>
      )}
    </>
  );
}

/** A reason often begins with the command that it is about. */
function Reason({ text, command }: { text: string; command: string }): JSX.Element {
  const named = command && text.startsWith(`${command} `) ? command : "";
  return (
    <>
      {named && <code>{named}</code>}
      <Said text={text.slice(named.length).replace(/^it /, "It ")} />
    </>
  );
}

/** Says what a lasting grant would save. */
function Grants({ request, home }: { request: ToolApprovalRequest; home: string }): JSX.Element {
  const where = request.rule === "builtin:registries" ? "in every folder" : `in “${placeOf(home)}”`;
  return (
    <div class="reason">
      <p class="label">
        {request.grantRules.length ? `“Always” would allow, ${where}` : "No rule can cover this, so it can be allowed only once."}
      </p>
      {request.grantRules.map((rule) => (
        <code key={rule}>{inert(rule)}</code>
      ))}
    </div>
  );
}

function Allowing({
  request,
  home,
  disabled,
  answer,
  onDeny,
}: Answering & { request: ToolApprovalRequest; home: string }): JSX.Element {
  const allow = (scope: GrantScope) => () => answer({ allow: true, scope });
  const lasting = request.grantRules.length > 0;
  return (
    <>
      <Grants request={request} home={home} />
      <div class="answers">
        <button class="primary" disabled={disabled} onClick={allow(GrantScope.ONCE)}>
          Allow once
        </button>
        {lasting && (
          <>
            <button disabled={disabled} onClick={allow(GrantScope.SESSION)}>
              For this session
            </button>
            <button disabled={disabled} onClick={allow(GrantScope.WORKSPACE)}>
              Always
            </button>
          </>
        )}
        <button class="deny" disabled={disabled} onClick={onDeny}>
          Deny…
        </button>
      </div>
    </>
  );
}

function Granting({ request, home, disabled, answer }: Answering & { request: ToolApprovalRequest; home: string }): JSX.Element {
  if (!request.grantRules.length) return <p class="hint">No rule can cover this. In its session, ask the agent to try again.</p>;
  return (
    <>
      <Grants request={request} home={home} />
      <div class="answers">
        <button disabled={disabled} onClick={() => answer({ allow: true, scope: GrantScope.WORKSPACE })}>
          Always, in later runs
        </button>
      </div>
    </>
  );
}

function Replying({ id, question, disabled, answer, onDeny }: Answering & { id: string; question: Question }): JSX.Element {
  const draft = stored(`answer.${id}`, "");
  const editing = !question.plan || draft.value !== "";
  return (
    <form class="stack" onSubmit={submitting(() => answer({ allow: true, answer: draft.value }))}>
      {question.choices.length > 0 && (
        <div class="choices">
          {question.choices.map((choice) => (
            <button type="button" disabled={disabled} onClick={() => answer({ allow: true, answer: choice })}>
              {choice}
            </button>
          ))}
        </div>
      )}
      {editing && (
        <Field label={question.plan ? "The plan, as you want it" : "Your answer"}>
          <textarea
            rows={question.plan ? 10 : 2}
            value={draft.value}
            onInput={(event) => (draft.value = event.currentTarget.value)}
          />
        </Field>
      )}
      <div class="answers">
        <button class="primary" disabled={disabled || (!question.plan && !draft.value.trim())}>
          {question.plan ? "Accept the plan" : "Answer"}
        </button>
        {!editing && (
          <button type="button" onClick={() => (draft.value = question.text)}>
            Edit
          </button>
        )}
        <button type="button" class="deny" disabled={disabled} onClick={onDeny}>
          {question.plan ? "Send it back…" : "Decline…"}
        </button>
      </div>
    </form>
  );
}

function Denying({ disabled, answer, onBack }: Omit<Answering, "onDeny"> & { onBack: () => void }): JSX.Element {
  const [reason, setReason] = useState("");
  return (
    <form class="stack" onSubmit={submitting(() => answer({ allow: false, reason }))}>
      <Field label="Why not?" hint="The agent reads this, and goes on. You may leave it empty.">
        <input ref={focus} value={reason} onInput={(event) => setReason(event.currentTarget.value)} />
      </Field>
      <div class="answers">
        <button class="danger" disabled={disabled}>
          Deny
        </button>
        <button type="button" onClick={onBack}>
          Back
        </button>
      </div>
    </form>
  );
}

const focus = (element: HTMLElement | null) => element?.focus();

interface Props {
  request: ToolApprovalRequest;
  /** Where the call would work, and the folder that the user knows that by. */
  workspace: string;
  home: string;
  /** It has been answered, so it is only shown. */
  settled?: boolean;
  /** Its run was unattended, so it was refused. A grant can still be saved, for later runs. */
  refused?: boolean;
  onAnswered?: () => void;
}

export function Ask({ request, workspace, home, settled, refused, onAnswered }: Props): JSX.Element {
  const [armed, setArmed] = useState(false);
  const [denying, setDenying] = useState(false);
  const action = useAction();
  useEffect(() => {
    const timer = setTimeout(() => setArmed(true), armMs);
    return () => clearTimeout(timer);
  }, []);
  const id = idOf(request.approvalId);
  const decide = async (answer: Answer) => {
    await approvals.decideApproval({ ...answer, approvalId: request.approvalId });
    stored(`answer.${id}`, "").value = "";
    setArmed(false);
    onAnswered?.();
  };
  const answering: Answering = {
    disabled: !armed || action.busy,
    answer: (answer) => action.run(() => decide(answer)),
    onDeny: () => setDenying(true),
  };
  const { question, proposal } = request;
  const ways = question ? (
    <Replying {...answering} id={id} question={question} />
  ) : (
    <Allowing {...answering} request={request} home={home} />
  );
  return (
    <section class={`ask ${settled ? "settled" : ""}`} aria-label="A question">
      <div class="row">
        <span class="mark waits">
          <Hand />
        </span>
        <h2 class="grow">{headingOf(request)}</h2>
        {request.risk === Risk.HIGH && <span class="chip bad">High risk</span>}
      </div>
      {question ? <Markdown text={question.text} /> : proposal && <Subject call={proposal} workspace={workspace} />}
      {!question && (
        <div class="reason">
          <p class="label">Why it asks</p>
          <p>
            <Reason text={inert(request.reason)} command={inert(proposal?.command ?? "")} />{" "}
            <span class="hint">({request.rule})</span>
          </p>
        </div>
      )}
      <Problem text={action.error} />
      {!settled && (denying ? <Denying {...answering} onBack={() => setDenying(false)} /> : ways)}
      {refused && <Granting {...answering} request={request} home={home} />}
    </section>
  );
}
