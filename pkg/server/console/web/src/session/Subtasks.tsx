import type { JSX } from "preact";
import { reworded } from "../advice.ts";
import { idOf } from "../api.ts";
import { ended } from "../fold.ts";
import { inert, joined, spent } from "../format.ts";
import { nameOf, statusOf, type Branch } from "../subtasks.ts";
import { StateMark } from "../ui/State.tsx";

const indentPixels = 20;

/** Each leads to its own session. */
export function Subtasks({ tree }: { tree: Branch[] }): JSX.Element {
  return (
    <ul class="tree">
      {tree.map(({ task, depth }) => (
        <li key={idOf(task.runId)} style={{ marginLeft: depth * indentPixels }}>
          <a class="row" href={`#/sessions/${idOf(task.sessionId)}`}>
            <StateMark state={task.state} />
            <span class="grow lines">
              <span class="clip">{nameOf(task)}</span>
              <span class="clip hint">
                {joined(inert(statusOf(task)), ended(task.state) && reworded(task.message), spent(task.usage))}
              </span>
            </span>
          </a>
        </li>
      ))}
    </ul>
  );
}
