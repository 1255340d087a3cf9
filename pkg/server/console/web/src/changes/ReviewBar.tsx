// What is below the diffs while there are comments: those whose lines are not shown, and the way to send them all.
import type { JSX } from "preact";
import { useMemo } from "preact/hooks";
import { inert, plural, relative } from "../format.ts";
import { Delivery } from "../gen/palyra/v1/common_pb.js";
import type { FileChange } from "../gen/palyra/v1/session_pb.js";
import { useAction } from "../hooks.ts";
import { go } from "../router.ts";
import { sendPrompt } from "../session/send.ts";
import { Confirmed, Problem } from "../ui/parts.tsx";
import { CommentBox } from "./CommentBox.tsx";
import { keyOf, placeOf, promptOf, rowOf, type Spot } from "./comments.ts";
import type { Review } from "./review.ts";
import { rowsOf, type Row } from "./rows.ts";

interface Props {
  session: string;
  review: Review;
  /** Absent until they are loaded. */
  changes: FileChange[] | undefined;
  workspace: string;
}

/** Returns the row that each spot is on now, by its key. */
function locate(spots: Spot[], changes: FileChange[], workspace: string): Map<string, Row | undefined> {
  const found = changes.flatMap(({ path, diff }) => {
    const here = spots.filter((spot) => spot.path === relative(workspace, path));
    const rows = here.length && diff ? rowsOf(diff.unified, inert) : [];
    return here.map((spot) => [keyOf(spot), rowOf(spot, rows)] as const);
  });
  return new Map(found);
}

export function ReviewBar({ session, review, changes, workspace }: Props): JSX.Element | null {
  const action = useAction();
  const spots = review.spots.value;
  const rows = useMemo(() => locate(spots, changes ?? [], workspace), [spots, changes, workspace]);
  const strays = changes ? spots.filter((spot) => !rows.get(keyOf(spot))) : [];
  const written = review.comments.value.filter((comment) => comment.text.trim());
  if (!written.length && !strays.length) return null;
  const send = async () => {
    const text = promptOf(written.map((comment) => ({ ...comment, row: rows.get(keyOf(comment)) ?? comment.row })));
    await sendPrompt(session, { message: { text }, delivery: Delivery.QUEUE });
    // What was typed meanwhile has not been sent.
    for (const comment of written) if (review.textAt(comment).trim() === comment.text.trim()) review.write(comment, "");
    go(`/sessions/${session}`);
  };
  const discard = () => {
    review.editing.value = undefined;
    review.comments.value = [];
    return Promise.resolve();
  };
  return (
    <div class="review">
      {strays.length > 0 && (
        <div class="strays">
          {strays.map((spot) => (
            <div key={keyOf(spot)}>
              <p class="hint">Not in this diff: {inert(placeOf(spot))}</p>
              <code class="clip">{spot.row.text.trim()}</code>
              <CommentBox review={review} spot={spot} line={spot.row.line} />
            </div>
          ))}
        </div>
      )}
      <Problem text={action.error} />
      <div class="row">
        <span class="grow">{plural(written.length, "comment")}</span>
        <Confirmed verb="Discard" question="Discard your comments?" act={discard}>
          They have not been sent to the agent.
        </Confirmed>
        <button class="primary" disabled={action.busy || !written.length} onClick={() => action.run(send)}>
          Send to the agent
        </button>
      </div>
    </div>
  );
}
