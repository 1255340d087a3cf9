import type { JSX } from "preact";
import { useState } from "preact/hooks";
import { gateway, sessions } from "../api.ts";
import { baseName, folderOf, isScratch } from "../format.ts";
import { Check, Field } from "../ui/parts.tsx";

/** Returns the folders that agents have worked in or are given, the latest first. */
export async function knownFolders(signal: AbortSignal): Promise<string[]> {
  const [recent, { agents }] = await Promise.all([
    sessions.listSessions({ pageSize: 300 }, { signal }),
    gateway.listAgents({ pageSize: 1000 }, { signal }),
  ]);
  const folders = [...recent.sessions.map(folderOf), ...agents.flatMap((agent) => agent.workspaceRoots)];
  return [...new Set(folders)].filter((folder) => folder && !isScratch(folder));
}

const other = "other";

/** Chooses a folder. The empty one is a scratch folder. */
export function WorkspaceField({
  known,
  value,
  onChange,
}: {
  known: string[];
  value: string;
  onChange: (folder: string) => void;
}): JSX.Element {
  const [typing, setTyping] = useState(value !== "" && !known.includes(value));
  const choose = (choice: string) => {
    setTyping(choice === other);
    onChange(choice === other ? "" : choice);
  };
  return (
    <>
      <Field label="Workspace">
        <select value={typing ? other : value} onChange={(event) => choose(event.currentTarget.value)}>
          {known.map((folder) => (
            <option key={folder} value={folder}>
              {baseName(folder)} ({folder})
            </option>
          ))}
          <option value="">An empty scratch folder</option>
          <option value={other}>Another folder…</option>
        </select>
      </Field>
      {typing && (
        <Field label="Its full path" hint="On the machine where Palyra runs.">
          <input
            required
            autocapitalize="off"
            spellcheck={false}
            value={value}
            onInput={(event) => onChange(event.currentTarget.value)}
          />
        </Field>
      )}
    </>
  );
}

interface Work {
  workspace: string;
  until: string;
  worktree: boolean;
}

/** Returns a form's fields as they are sent. A scratch folder needs no copy. */
export function asSent({ workspace, until, worktree }: Work): Work {
  return { workspace: workspace.trim(), until: until.trim(), worktree: worktree && !!workspace };
}

/** Chooses a goal, and whether to work in a copy of the workspace. */
export function WorkFields(props: Work & { onChange: (change: Partial<Work>) => void }): JSX.Element {
  return (
    <>
      <Field label="Goal" hint="A command that must succeed. While it fails, the agent gets its output and goes on.">
        <input
          class="mono"
          autocapitalize="off"
          spellcheck={false}
          placeholder="Such as: go test ./..."
          value={props.until}
          onInput={(event) => props.onChange({ until: event.currentTarget.value })}
        />
      </Field>
      <Check
        label="Work in a copy (a worktree)"
        hint="Your folder stays as it is until you apply the work."
        disabled={!props.workspace}
        checked={asSent(props).worktree}
        onChange={(worktree) => props.onChange({ worktree })}
      />
    </>
  );
}
