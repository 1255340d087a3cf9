import { ArrowUp, Square, Target, X } from "lucide-preact";
import type { JSX } from "preact";
import { useLayoutEffect, useRef, useState } from "preact/hooks";
import { sessions } from "../api.ts";
import { inert } from "../format.ts";
import { Delivery } from "../gen/palyra/v1/common_pb.js";
import { submitting, useAction, useLoad, useMedia } from "../hooks.ts";
import { stored } from "../storage.ts";
import { Markdown } from "../ui/Markdown.tsx";
import { Dialog, IconButton, Problem } from "../ui/parts.tsx";
import { isCommand, listCommands, runCommand, type Offered, type Reply } from "./commands.ts";
import type { Feed } from "./feed.ts";
import { goalOf, sendPrompt } from "./send.ts";
import { attach, AttachButton, Uploads, uploadsOf } from "./Uploads.tsx";

function ReplyView(props: {
  title: string;
  reply: Reply;
  onChoose: (line: string) => void;
  onClose: () => void;
}): JSX.Element | null {
  const { text, choices = [] } = props.reply;
  if (!text.trim().includes("\n") && !choices.length) {
    return text ? (
      <div class="reply" role="status">
        <Markdown text={text} />
        <IconButton icon={X} label="Dismiss" onClick={props.onClose} />
      </div>
    ) : null;
  }
  return (
    <Dialog title={props.title} wide={!!text} onClose={props.onClose}>
      {text && <Markdown text={text} />}
      {choices.length > 0 && (
        <div class="choices">
          {choices.map((choice) => (
            <button class={text ? "primary" : ""} aria-current={choice.current} onClick={() => props.onChoose(choice.line)}>
              <span>{choice.name}</span>
              {choice.detail && <span class="hint">{choice.detail}</span>}
            </button>
          ))}
        </div>
      )}
    </Dialog>
  );
}

/** Returns the commands that the draft could be the start of. They are fetched when a slash is first typed. */
function useOffers(session: string, draft: string): Offered[] {
  const begun = /^\/(\S*)$/.exec(draft)?.[1]?.toLowerCase();
  const wanted = begun !== undefined;
  const { value = [] } = useLoad(String(wanted), (signal) => (wanted ? listCommands(session, signal) : Promise.resolve([])));
  const offers = value.filter(({ name }) => wanted && name.toLowerCase().startsWith(begun));
  return offers.sort((a, b) => Number(b.name === begun) - Number(a.name === begun));
}

function GoalLine({ session }: { session: string }): JSX.Element | null {
  const goal = goalOf(session);
  if (!goal.value) return null;
  return (
    <div class="row goal hint">
      <Target />
      <span class="clip grow">
        Goes on until <code>{inert(goal.value)}</code> succeeds
      </span>
      <IconButton icon={X} label="Remove the goal" onClick={() => (goal.value = "")} />
    </div>
  );
}

export function Composer({ feed, working, setting }: { feed: Feed; working: boolean; setting: string }): JSX.Element {
  const draft = stored(`draft.${feed.id}`, "");
  const uploads = uploadsOf(feed.id);
  const field = useRef<HTMLTextAreaElement>(null);
  const [shown, show] = useState<{ title: string; reply: Reply }>();
  const [picked, pick] = useState(0);
  const action = useAction();
  const stopping = useAction();
  const attaching = useAction();
  const hasKeyboard = useMedia("(pointer: fine)");
  const offers = useOffers(feed.id, draft.value);
  const empty = !draft.value.trim() && !uploads.value.length;

  useLayoutEffect(() => {
    const style = field.current?.style;
    if (!style) return;
    style.height = "auto";
    if (draft.value) style.height = `${field.current?.scrollHeight ?? 0}px`;
  }, [draft.value]);
  useLayoutEffect(() => {
    document.getElementById(`offer-${picked}`)?.scrollIntoView({ block: "nearest" });
  }, [picked]);

  /** Takes what was sent out of the draft, and keeps what has been typed since. */
  const sent = (text: string) => {
    if (draft.value.startsWith(text)) draft.value = draft.value.slice(text.length).trimStart();
  };
  const command = async (line: string, typed = "") => {
    show(undefined);
    const reply = await runCommand(feed, line);
    sent(typed);
    if (reply.draft) draft.value = [reply.draft, draft.value].filter(Boolean).join("\n");
    show({ title: line.split(/\s/)[0] ?? "", reply });
  };
  const send = (delivery: Delivery) => {
    const [text, attachments] = [draft.value, uploads.value];
    if (empty || attaching.busy) return;
    attaching.clear();
    action.run(async () => {
      if (isCommand(text)) return command(text, text);
      await sendPrompt(feed.id, { message: { text, attachments }, delivery });
      uploads.value = uploads.value.filter((upload) => !attachments.includes(upload));
      sent(text);
      show(undefined);
    });
  };
  const usual = working ? Delivery.STEER : Delivery.QUEUE;
  const complete = (offer: Offered) => {
    draft.value = `/${offer.name} `;
    field.current?.focus();
  };

  const onKeyDown = (event: KeyboardEvent) => {
    const offer = offers[picked];
    const step = { ArrowDown: 1, ArrowUp: offers.length - 1 }[event.key];
    const enter = event.key === "Enter" && !event.shiftKey && !event.isComposing;
    if (offer && step !== undefined) {
      pick((picked + step) % offers.length);
    } else if (offer && ((event.key === "Tab" && !event.shiftKey) || (enter && draft.value !== `/${offer.name}`))) {
      complete(offer);
    } else if (enter && (hasKeyboard || event.ctrlKey || event.metaKey)) {
      send(event.altKey ? Delivery.QUEUE : usual);
    } else {
      return;
    }
    event.preventDefault();
  };
  const add = (files: File[]) => {
    if (files.length) attaching.run(() => attach(uploads, files));
  };

  return (
    <div class="composer">
      {shown && <ReplyView {...shown} onChoose={(line) => action.run(() => command(line))} onClose={() => show(undefined)} />}
      <Problem text={action.error || stopping.error || attaching.error} />
      <form onSubmit={submitting(() => send(usual))}>
        {offers.length > 0 && (
          <div class="offers" id="offers" role="listbox" aria-label="Commands" tabIndex={0}>
            {offers.map((offer, at) => (
              <div
                key={offer.name}
                id={`offer-${at}`}
                role="option"
                aria-selected={at === picked}
                onClick={() => complete(offer)}
              >
                <code>/{offer.name}</code>
                <span class="clip faint">{offer.description}</span>
              </div>
            ))}
          </div>
        )}
        <GoalLine session={feed.id} />
        <Uploads uploads={uploads} />
        <textarea
          ref={field}
          rows={1}
          aria-label="Message"
          aria-controls={offers.length ? "offers" : undefined}
          aria-activedescendant={offers.length ? `offer-${picked}` : undefined}
          placeholder={working ? "Steer the agent as it works…" : "Send a message, or / for commands"}
          value={draft.value}
          onInput={(event) => {
            draft.value = event.currentTarget.value;
            pick(0);
          }}
          onKeyDown={onKeyDown}
          onPaste={(event) => add([...(event.clipboardData?.files ?? [])])}
        />
        <div class="row">
          <AttachButton onFiles={add} />
          <span class="clip grow hint">{setting}</span>
          {working && (
            <button
              type="button"
              class="small"
              disabled={stopping.busy}
              onClick={() => stopping.run(() => sessions.abortSession({ session: feed.id }))}
            >
              <Square class="solid" />
              Stop
            </button>
          )}
          {working && !empty && !isCommand(draft.value) && (
            <button
              type="button"
              class="small"
              title="Send it when this run has ended"
              disabled={action.busy || attaching.busy}
              onClick={() => send(Delivery.QUEUE)}
            >
              Queue
            </button>
          )}
          <button
            class="primary icon"
            aria-label={working ? "Steer" : "Send"}
            title={working ? "Steer" : "Send"}
            disabled={empty || action.busy || attaching.busy}
          >
            <ArrowUp />
          </button>
        </div>
      </form>
    </div>
  );
}
