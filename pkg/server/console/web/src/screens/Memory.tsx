import { createClient } from "@connectrpc/connect";
import { Brain, Pin, Plus, Search } from "lucide-preact";
import type { JSX } from "preact";
import { useState } from "preact/hooks";
import { allPages, idOf, transport } from "../api.ts";
import { ago, baseName, joined } from "../format.ts";
import { MemoryScope, MemoryService, type MemoryItem } from "../gen/palyra/v1/memory_pb.js";
import { submitting, useAction, useLoad, useSettled } from "../hooks.ts";
import { Await, Check, Confirmed, Dialog, Empty, Field, Page, Problem, Said } from "../ui/parts.tsx";

const memory = createClient(MemoryService, transport);

/** What an item and a hit have in common. */
type Note = Pick<MemoryItem, "id" | "text" | "key" | "source" | "tags" | "scope" | "updateTime"> &
  Partial<Pick<MemoryItem, "agent" | "repository" | "pinned">>;

function scopeOf({ scope, agent, repository }: Note): string {
  if (scope === MemoryScope.AGENT) return `for ${agent ?? "one agent"}`;
  if (scope === MemoryScope.REPOSITORY) return `in ${baseName(repository ?? "one repository")}`;
  return scope === MemoryScope.SESSION ? "for one session" : "everywhere";
}

async function load(
  query: string,
  pages: number,
  signal: AbortSignal,
): Promise<{ notes: Note[]; remark: string; more: boolean }> {
  const pinned = await allPages((paging) => memory.listMemories({ filter: { pinned: true }, ...paging }, { signal }));
  const pins = pinned.flatMap((page) => page.items);
  if (query) {
    const { hits, note } = await memory.searchMemory({ query, limit: 30 }, { signal });
    return { notes: hits.map((hit) => pins.find((pin) => idOf(pin.id) === idOf(hit.id)) ?? hit), remark: note, more: false };
  }
  const notes: Note[] = pins;
  let pageToken = "";
  for (let page = 0; page < pages && (page === 0 || pageToken); page++) {
    const { items, nextPageToken } = await memory.listMemories({ pageSize: 100, pageToken }, { signal });
    notes.push(...items.filter((item) => !item.pinned));
    pageToken = nextPageToken;
  }
  return { notes, remark: "", more: pageToken !== "" };
}

function Editor({ note, onClose, onSaved }: { note: Note | undefined; onClose: () => void; onSaved: () => void }): JSX.Element {
  const [text, setText] = useState(note?.text ?? "");
  const [pinned, setPinned] = useState(note?.pinned ?? false);
  const action = useAction();
  const save = async () => {
    if (note) await memory.updateMemory({ item: idOf(note.id), values: { text, pinned }, fields: ["text", "pinned"] });
    else await memory.ingestMemory({ items: [{ text, pinned }] });
    onSaved();
    onClose();
  };
  return (
    <Dialog title={note ? "Edit this memory" : "Remember something"} onClose={onClose}>
      <form class="stack" onSubmit={submitting(() => action.run(save))}>
        <Field label="What agents should know">
          <textarea required autofocus rows={5} value={text} onInput={(event) => setText(event.currentTarget.value)} />
        </Field>
        <Check label="Pin it" hint="Every prompt gets it, whatever that is about." checked={pinned} onChange={setPinned} />
        <Problem text={action.error} />
        <div class="actions">
          <button class="primary" disabled={action.busy}>
            Save
          </button>
        </div>
      </form>
    </Dialog>
  );
}

export function Memory(): JSX.Element {
  const [typed, setTyped] = useState("");
  const [pages, setPages] = useState(1);
  const [editing, edit] = useState<{ note?: Note }>();
  const query = useSettled(typed.trim(), 250);
  // A search is not repeated unasked, since it may call a model.
  const found = useLoad(query, (signal) => load(query, pages, signal), { version: pages, live: !query });
  const add = (
    <button onClick={() => edit({})}>
      <Plus />
      Add
    </button>
  );
  return (
    <Page title="Memory" lead="What agents recall from one session to the next." actions={add}>
      <label class="search">
        <Search />
        <input
          type="search"
          aria-label="Search memory"
          placeholder="Search memory"
          value={typed}
          onInput={(event) => setTyped(event.currentTarget.value)}
        />
      </label>
      <Await of={found}>
        {({ notes, remark, more }) => (
          <div class="stack">
            {!notes.length && (
              <Empty icon={Brain} title={query ? "No memory matches" : "Nothing is remembered yet"}>
                <p>{query ? "Try other words." : "Add something here, or tell an agent to remember it."}</p>
              </Empty>
            )}
            <div class="list">
              {notes.map((note) => (
                <div class="entry wraps" key={idOf(note.id)}>
                  <div class="grow lines">
                    <p class="words">{note.text}</p>
                    <p class="hint">{joined(note.key, scopeOf(note), note.source, note.tags.join(", "), ago(note.updateTime))}</p>
                  </div>
                  <div class="row">
                    {note.pinned && (
                      <span class="chip works">
                        <Pin />
                        Pinned
                      </span>
                    )}
                    <button class="small quiet" onClick={() => edit({ note })}>
                      Edit
                    </button>
                    <Confirmed
                      verb="Forget"
                      question="Forget this for good?"
                      act={() => memory.deleteMemory({ item: idOf(note.id) }).then(found.reload)}
                    >
                      {note.text.slice(0, 300)}
                    </Confirmed>
                  </div>
                </div>
              ))}
            </div>
            {more && (
              <button class="small earlier" onClick={() => setPages(pages + 1)}>
                Show more
              </button>
            )}
            {remark && (
              <p class="hint">
                <Said text={remark} />
              </p>
            )}
          </div>
        )}
      </Await>
      {editing && <Editor note={editing.note} onClose={() => edit(undefined)} onSaved={found.reload} />}
    </Page>
  );
}
