import type { JSX } from "preact";
import { approvals, idOf, sessions } from "../api.ts";
import { ago, folderOf, joined, placeOf, titleOf, when } from "../format.ts";
import { ApprovalState, type ApprovalRecord } from "../gen/palyra/v1/gateway_pb.js";
import { useLoad } from "../hooks.ts";
import { overview } from "../overview.ts";
import { Await, Page } from "../ui/parts.tsx";
import { Ask } from "./Ask.tsx";

function fateOf(record: ApprovalRecord): string {
  if (record.state === ApprovalState.CANCELLED) return "Its run ended before anybody answered.";
  const allowed = record.state === ApprovalState.ALLOWED;
  if (record.unattended) return `Refused, as its run was unattended.${allowed ? " Later runs are allowed it." : ""}`;
  const verb = allowed ? (record.request?.question ? "Answered" : "Allowed") : "Denied";
  const said = record.response?.reason || record.response?.answer;
  return `${verb}${record.decidedBy && ` by ${record.decidedBy}`}, ${when(record.decideTime)}.${said ? ` “${said}”` : ""}`;
}

function Settled({ record, session }: { record: ApprovalRecord; session: string }): JSX.Element {
  const next = overview.value?.questions.find((each) => idOf(each.id) !== idOf(record.id));
  return (
    <>
      <p class={`callout ${record.state === ApprovalState.ALLOWED ? "good" : "idle"}`} role="status">
        {fateOf(record)}
      </p>
      <div class="answers">
        {next && (
          <a class="button primary" href={`#/questions/${idOf(next.id)}`}>
            Next question
          </a>
        )}
        <a class={`button ${next ? "" : "primary"}`} href={`#/sessions/${session}`}>
          Follow the session
        </a>
      </div>
    </>
  );
}

async function load(ulid: string, signal: AbortSignal) {
  const { approval } = await approvals.getApproval({ approvalId: { ulid } }, { signal });
  const { session } = await sessions.getSession({ session: idOf(approval?.sessionId) }, { signal });
  return { approval, session };
}

export function QuestionScreen({ id }: { id: string }): JSX.Element {
  const waits = overview.value?.questions.some((each) => idOf(each.id) === id);
  // One that was asked and answered between two polls is never among those that wait.
  const found = useLoad(id, (signal) => load(id, signal), { version: waits, live: !waits });
  return (
    <Page title="Question" back="/">
      <Await of={found}>
        {({ approval, session }) => {
          if (!approval?.request || !session) return null;
          const settled = approval.state !== ApprovalState.PENDING;
          return (
            <div class="stack">
              <a class="lines context" href={`#/sessions/${idOf(session.id)}`}>
                <span>{titleOf(session)}</span>
                <span class="hint">
                  {joined(placeOf(folderOf(session)), session.parentId && "a sub-task", ago(approval.createTime))}
                </span>
              </a>
              {settled && <Settled record={approval} session={idOf(session.id)} />}
              <Ask
                request={approval.request}
                workspace={approval.workspace}
                home={folderOf(session)}
                settled={settled}
                refused={approval.unattended && approval.state === ApprovalState.DENIED}
                onAnswered={found.reload}
              />
            </div>
          );
        }}
      </Await>
    </Page>
  );
}
