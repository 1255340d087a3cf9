import type { JSX } from "preact";
import { useState } from "preact/hooks";
import { gateway, idOf, sessions } from "../api.ts";
import { isScratch } from "../format.ts";
import { ApprovalMode } from "../gen/palyra/v1/common_pb.js";
import { submitting, useAction, useLoad } from "../hooks.ts";
import { go, route } from "../router.ts";
import { goalOf, sendPrompt } from "../session/send.ts";
import { attach, AttachButton, Uploads, uploadsOf } from "../session/Uploads.tsx";
import { stored } from "../storage.ts";
import { Await, Field, Page, Problem } from "../ui/parts.tsx";
import { knownFolders, WorkFields, asSent, WorkspaceField } from "./Workspace.tsx";

const modes: [ApprovalMode, string, string][] = [
  [ApprovalMode.UNSPECIFIED, "The usual", "As the agent or config.toml says."],
  [ApprovalMode.AUTO, "Auto", "Edits and sandboxed commands run, and the rest asks."],
  [ApprovalMode.ASK, "Ask", "Reads run, and the rest asks."],
  [ApprovalMode.DENY, "Plan", "The agent only reads, and ends with a plan."],
  [ApprovalMode.ALLOW, "Allow", "Everything runs that no deny rule forbids."],
];

async function loadChoices(signal: AbortSignal) {
  const [folders, { agents }, { models }] = await Promise.all([
    knownFolders(signal),
    gateway.listAgents({ pageSize: 1000 }, { signal }),
    gateway.listModels({ pageSize: 1000 }, { signal }),
  ]);
  return { folders, agents, models: models.filter((model) => model.ready) };
}

function Form({ folders, agents, models }: Awaited<ReturnType<typeof loadChoices>>): JSX.Element {
  const draft = stored("draft.new", "");
  const uploads = uploadsOf("");
  const action = useAction();
  const asked = route.value.query.get("workspace");
  const [form, setForm] = useState({
    workspace: asked && !isScratch(asked) ? asked : (folders[0] ?? ""),
    agent: "",
    model: "",
    approvalMode: ApprovalMode.UNSPECIFIED,
    worktree: route.value.query.has("worktree"),
    until: "",
  });
  const set = (change: Partial<typeof form>) => setForm((old) => ({ ...old, ...change }));
  const usual = models.find((model) => model.default);

  const start = async () => {
    const settings = { ...form, ...asSent(form), model: form.model.trim() };
    const run = await sendPrompt("", { ...settings, message: { text: draft.value, attachments: uploads.value } });
    const session = idOf(run?.sessionId);
    draft.value = "";
    uploads.value = [];
    goalOf(session).value = settings.until;
    // A looser mode would otherwise hold for the first run alone. If this fails, that is all that happens.
    if (form.approvalMode) await sessions.updateSession({ session, approvalMode: form.approvalMode }).catch(() => undefined);
    go(`/sessions/${session}`);
  };
  const add = (files: File[]) => {
    if (files.length) action.run(() => attach(uploads, files));
  };
  return (
    <form class="stack roomy" onSubmit={submitting(() => action.run(start))}>
      {!models.length && <Problem text="No model is ready. On the machine where Palyra runs, use `palyra setup`." />}
      <div class="brief">
        <textarea
          required
          rows={3}
          ref={focus}
          aria-label="What should the agent do?"
          placeholder="What should the agent do?"
          value={draft.value}
          onInput={(event) => (draft.value = event.currentTarget.value)}
          onPaste={(event) => add([...(event.clipboardData?.files ?? [])])}
          onKeyDown={(event) => {
            if (event.key === "Enter" && (event.ctrlKey || event.metaKey)) event.currentTarget.form?.requestSubmit();
          }}
        />
        <div class="row">
          <AttachButton onFiles={add} />
          <Uploads uploads={uploads} />
        </div>
      </div>
      <WorkspaceField known={folders} value={form.workspace} onChange={(workspace) => set({ workspace })} />
      <div class="fields">
        <Field label="Agent">
          <select value={form.agent} onChange={(event) => set({ agent: event.currentTarget.value })}>
            <option value="">The default</option>
            {agents.map((agent) => (
              <option key={agent.key} value={agent.key}>
                {agent.name}
              </option>
            ))}
          </select>
        </Field>
        <Field label="Model">
          <input
            list="models"
            autocapitalize="off"
            spellcheck={false}
            placeholder={agents.find((agent) => agent.key === form.agent)?.model || usual?.name || "provider/model"}
            value={form.model}
            onInput={(event) => set({ model: event.currentTarget.value })}
          />
        </Field>
        <Field label="Mode" hint={modes.find(([mode]) => mode === form.approvalMode)?.[2]}>
          <select
            value={form.approvalMode}
            onChange={(event) => set({ approvalMode: modes[event.currentTarget.selectedIndex]?.[0] })}
          >
            {modes.map(([mode, name]) => (
              <option key={mode} value={mode}>
                {name}
              </option>
            ))}
          </select>
        </Field>
      </div>
      <datalist id="models">
        {models.map((model) => (
          <option key={model.name} value={model.name} />
        ))}
      </datalist>
      <WorkFields {...form} onChange={set} />
      <div class="actions pinned">
        <Problem text={action.error} />
        <button class="primary" disabled={action.busy}>
          {action.busy ? "Starting…" : "Start"}
        </button>
      </div>
    </form>
  );
}

const focus = (element: HTMLElement | null) => element?.focus();

export function NewSession(): JSX.Element {
  const choices = useLoad("", loadChoices);
  return (
    <Page title="New session" back="/">
      <Await of={choices}>{(loaded) => <Form {...loaded} />}</Await>
    </Page>
  );
}
