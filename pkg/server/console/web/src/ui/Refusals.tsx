import { ChevronRight } from "lucide-preact";
import type { JSX } from "preact";
import { idOf } from "../api.ts";
import { inert } from "../format.ts";
import type { Run } from "../gen/palyra/v1/common_pb.js";

/** Leads to each question that an unattended run was refused, where later runs can be allowed it. */
export function Refusals({ of }: { of: Run | undefined }): JSX.Element | null {
  if (!of?.refusals.length) return null;
  return (
    <div class="list">
      {of.refusals.map(({ approvalId, title, tool }) => (
        <a class="entry" key={idOf(approvalId)} href={`#/questions/${idOf(approvalId)}`}>
          <span class="grow lines">
            <code class="clip">{inert(title || tool)}</code>
            <span class="hint">See its question</span>
          </span>
          <ChevronRight class="faint" />
        </a>
      ))}
    </div>
  );
}
