import { Pencil, Trash2 } from "lucide-preact";
import type { JSX } from "preact";
import { useLayoutEffect, useRef } from "preact/hooks";
import { IconButton } from "../ui/parts.tsx";
import { keyOf, type Spot } from "./comments.ts";
import type { Review } from "./review.ts";

/** The comment under a line. It is saved as it is typed. */
export function CommentBox({ review, spot, line }: { review: Review; spot: Spot; line: number }): JSX.Element {
  const field = useRef<HTMLTextAreaElement>(null);
  const text = review.textAt(spot);
  const editing = !!review.editing.value && keyOf(review.editing.value) === keyOf(spot);
  const save = (typed: string) => review.write(spot, typed);
  const done = () => {
    field.current?.parentElement?.previousElementSibling?.querySelector("button")?.focus();
    save(review.textAt(spot).trim());
    review.editing.value = undefined;
  };
  useLayoutEffect(() => field.current?.focus(), [editing]);
  if (!editing) {
    return (
      <div class="comment">
        <p class="grow">{text}</p>
        <IconButton icon={Pencil} label="Edit the comment" onClick={() => (review.editing.value = spot)} />
        <IconButton icon={Trash2} label="Remove the comment" onClick={() => save("")} />
      </div>
    );
  }
  return (
    <div class="comment">
      <textarea
        ref={field}
        class="grow"
        rows={2}
        aria-label={`Your comment on line ${line}`}
        placeholder="What should change here?"
        value={text}
        onInput={(event) => save(event.currentTarget.value)}
        onKeyDown={(event) => {
          if (event.key === "Escape" || (event.key === "Enter" && (event.ctrlKey || event.metaKey))) done();
        }}
      />
      <button class="small" onClick={done}>
        Done
      </button>
    </div>
  );
}
