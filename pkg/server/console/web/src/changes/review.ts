import { computed, signal, type ReadonlySignal, type Signal } from "@preact/signals";
import { stored } from "../storage.ts";
import { keyOf, type Comment, type Spot } from "./comments.ts";

/** A session's comments that have not been sent. */
export class Review {
  readonly comments: Signal<Comment[]>;
  /** Where the box is open. */
  readonly editing = signal<Spot | undefined>(undefined);
  /** Each that has a comment or the box. Typing does not change it, so it does not draw the diffs again. */
  readonly spots: ReadonlySignal<Spot[]>;

  constructor(session: string) {
    this.comments = stored<Comment[]>(`comments.${session}`, []);
    let last: Spot[] = [];
    this.spots = computed(() => {
      const all = [...this.comments.value, this.editing.value ?? []].flat();
      const spots = new Map(all.map((spot) => [keyOf(spot), spot]));
      if (spots.size !== last.length || last.some((spot) => !spots.has(keyOf(spot)))) last = [...spots.values()];
      return last;
    });
  }

  textAt(spot: Spot): string {
    return this.comments.value.find((comment) => keyOf(comment) === keyOf(spot))?.text ?? "";
  }

  write(spot: Spot, text: string): void {
    const others = this.comments.value.filter((comment) => keyOf(comment) !== keyOf(spot));
    this.comments.value = text ? [...others, { ...spot, text }] : others;
  }
}
