import { createClient } from "@connectrpc/connect";
import type { JSX } from "preact";
import { useState } from "preact/hooks";
import { idOf, transport } from "../api.ts";
import { when } from "../format.ts";
import { CronService } from "../gen/palyra/v1/cron_pb.js";
import { submitting, useAction, useLoad, useSettled } from "../hooks.ts";
import { go } from "../router.ts";
import { Dialog, Field, Problem } from "../ui/parts.tsx";
import { loadChannels } from "./Channels.tsx";
import { knownFolders, WorkFields, asSent, WorkspaceField } from "./Workspace.tsx";

export const cron = createClient(CronService, transport);

export function NewRoutine({ onClose }: { onClose: () => void }): JSX.Element {
  const [form, setForm] = useState({
    name: "",
    prompt: "",
    cron: "0 9 * * 1-5",
    workspace: "",
    notify: "",
    until: "",
    worktree: false,
  });
  const set = (change: Partial<typeof form>) => setForm((old) => ({ ...old, ...change }));
  const { timeZone } = Intl.DateTimeFormat().resolvedOptions();
  const settled = useSettled(form.cron, 300);
  const times = useLoad(settled, (signal) =>
    cron.previewSchedule({ schedule: { cron: settled, timeZone }, count: 2 }, { signal }),
  );
  const folders = useLoad("", knownFolders).value ?? [];
  const channels = useLoad("", loadChannels).value ?? [];
  const [made, setMade] = useState<{ id: string; warnings: string[] }>();
  const action = useAction();
  const create = async () => {
    const { routine, warnings } = await cron.createRoutine({
      routine: { ...form, ...asSent(form), schedule: { cron: form.cron, timeZone } },
    });
    if (warnings.length) setMade({ id: idOf(routine?.id), warnings });
    else go(`/routines/${idOf(routine?.id)}`);
  };
  if (made) {
    return (
      <Dialog title="Saved, but it may not run" onClose={() => go(`/routines/${made.id}`)}>
        <Problem text={made.warnings.join("\n")} />
      </Dialog>
    );
  }
  return (
    <Dialog title="New routine" onClose={onClose}>
      <form class="stack" onSubmit={submitting(() => action.run(create))}>
        <Field label="Name">
          <input required autocapitalize="off" value={form.name} onInput={(event) => set({ name: event.currentTarget.value })} />
        </Field>
        <Field label="Prompt">
          <textarea required rows={3} value={form.prompt} onInput={(event) => set({ prompt: event.currentTarget.value })} />
        </Field>
        <Field label="When, as in crontab" hint={times.error || `Next: ${times.value?.times.map(when).join("; ") ?? "…"}`}>
          <input required class="mono" value={form.cron} onInput={(event) => set({ cron: event.currentTarget.value })} />
        </Field>
        <WorkspaceField known={folders} value={form.workspace} onChange={(workspace) => set({ workspace })} />
        <WorkFields {...form} onChange={set} />
        <Field label="Send its answers to">
          <select value={form.notify} onChange={(event) => set({ notify: event.currentTarget.value })}>
            <option value="">Every device and channel</option>
            {channels.map(({ name }) => (
              <option key={name}>{name}</option>
            ))}
            <option value="none">Nobody</option>
          </select>
        </Field>
        <p class="hint">It runs with this device's rights, and pauses if the device is signed out.</p>
        <div class="actions pinned">
          <Problem text={action.error} />
          <button class="primary" disabled={action.busy}>
            Save
          </button>
        </div>
      </form>
    </Dialog>
  );
}
