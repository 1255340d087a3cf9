import { CalendarClock, ChevronRight, Pause, Play, Plus } from "lucide-preact";
import type { JSX } from "preact";
import { useState } from "preact/hooks";
import { reworded, saidOf } from "../advice.ts";
import { allPages, gateway, idOf } from "../api.ts";
import { dollars, inert, joined, placeOf, span, when } from "../format.ts";
import {
  RoutineOutcome,
  RoutineState,
  type Routine,
  type RoutineMemory,
  type RoutineRun,
  type Schedule,
} from "../gen/palyra/v1/cron_pb.js";
import { useAction, useLoad } from "../hooks.ts";
import { overview } from "../overview.ts";
import { go } from "../router.ts";
import { Markdown } from "../ui/Markdown.tsx";
import { Await, Confirmed, Empty, Facts, Page, Problem, Said, Section } from "../ui/parts.tsx";
import { Refusals } from "../ui/Refusals.tsx";
import type { Tone } from "../ui/State.tsx";
import { cron, NewRoutine } from "./NewRoutine.tsx";

const tones: Partial<Record<RoutineOutcome, Tone>> = {
  [RoutineOutcome.STARTING]: "works",
  [RoutineOutcome.RUNNING]: "works",
  [RoutineOutcome.WAITING_APPROVAL]: "waits",
  [RoutineOutcome.DONE]: "good",
  [RoutineOutcome.FAILED]: "bad",
  [RoutineOutcome.TIMED_OUT]: "bad",
  [RoutineOutcome.LIMITED]: "bad",
  [RoutineOutcome.EXPIRED]: "bad",
};

function Outcome({ of }: { of: RoutineOutcome }): JSX.Element | null {
  const words = of === RoutineOutcome.WAITING_APPROVAL ? "needs you" : RoutineOutcome[of].toLowerCase().replace("_", " ");
  return of ? <span class={`chip ${tones[of] ?? "idle"}`}>{words}</span> : null;
}

/** A run that waits has no outcome yet, and matters more than the slots that were skipped for it. */
function outcomeOf(routine: Routine): RoutineOutcome {
  const waits = overview.value?.items.some(({ run, approval }) => approval && idOf(run?.routineId) === idOf(routine.id));
  return waits ? RoutineOutcome.WAITING_APPROVAL : routine.lastOutcome;
}

function scheduleOf(schedule: Schedule | undefined): string {
  if (schedule?.every) return `every ${span(Number(schedule.every.seconds))}`;
  return schedule?.at ? `once, ${when(schedule.at)}` : `${schedule?.cron ?? ""} (${schedule?.timeZone ?? ""})`;
}

function standingOf(routine: Routine): string {
  if (routine.schedule?.at && routine.state === RoutineState.ACTIVE) return scheduleOf(routine.schedule);
  const next =
    routine.state === RoutineState.ACTIVE ? `next ${when(routine.nextTime)}` : RoutineState[routine.state].toLowerCase();
  return joined(scheduleOf(routine.schedule), next);
}

function Remark({ text }: { text: string }): JSX.Element | null {
  return text ? (
    <p class="faint">
      <Said text={text} />
    </p>
  ) : null;
}

function Answer({ run }: { run: RoutineRun }): JSX.Element {
  const answer = useLoad("", (signal) => gateway.getRun({ runId: run.runId }, { signal }), { version: run.outcome });
  return (
    <>
      {!run.quiet && run.outcome !== RoutineOutcome.WAITING_APPROVAL && (answer.value ?? answer.error) && (
        <Remark text={saidOf(answer.value?.run, run.message)} />
      )}
      <Refusals of={answer.value?.run} />
      <Await of={answer}>{({ text }) => text && !run.quiet && <Markdown text={text} />}</Await>
      <a href={`#/sessions/${idOf(run.sessionId)}`}>Open its session</a>
    </>
  );
}

function Slot({ run, latest }: { run: RoutineRun; latest: boolean }): JSX.Element {
  const waits = run.outcome === RoutineOutcome.WAITING_APPROVAL;
  const [open, setOpen] = useState(latest || waits);
  return (
    <details open={open} onToggle={(event) => setOpen(event.currentTarget.open)}>
      <summary class="entry">
        <ChevronRight class="chevron" />
        <span class="grow lines">
          <span class="title">{when(run.slotTime)}</span>
          <span class="hint">
            {joined(
              run.manual && "by hand",
              run.quiet && "nothing to report",
              run.slots > 1n && `${run.slots.toString()} times`,
              run.costUsd > 0 && dollars(run.costUsd),
            )}
          </span>
        </span>
        <Outcome of={run.outcome} />
      </summary>
      {open && (
        <div class="stack tight opened">
          {waits && run.approvalId && (
            <div class="row">
              <a class="button small primary" href={`#/questions/${idOf(run.approvalId)}`}>
                Answer its question
              </a>
              {run.expireTime && <span class="hint">by {when(run.expireTime)}</span>}
            </div>
          )}
          {run.runId ? <Answer run={run} /> : <Remark text={reworded(run.message)} />}
        </div>
      )}
    </details>
  );
}

function Setting({ of }: { of: Routine }): JSX.Element {
  return (
    <Facts
      facts={[
        ["Folder", of.workspace && joined(placeOf(of.workspace), of.worktree && "each run in a copy")],
        ["Goal", of.until && <code>{inert(of.until)}</code>],
        ["Agent", of.agent],
        ["Model", of.model],
        ["Answers go to", of.notify === "none" ? "nobody" : of.notify || "every device and channel"],
      ]}
    />
  );
}

function Notes({
  routine,
  memory,
  onForgotten,
}: {
  routine: string;
  memory: RoutineMemory;
  onForgotten: () => void;
}): JSX.Element {
  const forget = (
    <Confirmed
      verb="Forget"
      question="Have this routine start afresh?"
      act={() => cron.updateRoutine({ routine, forget: true }).then(onForgotten)}
    >
      Its next run gets neither these notes nor its last answer.
    </Confirmed>
  );
  return (
    <Section title="Its notes for the next run" action={forget}>
      <p class="card words">{memory.notes}</p>
    </Section>
  );
}

function One({ id: routine }: { id: string }): JSX.Element {
  const [pageSize, setPageSize] = useState(20);
  const load = async (signal: AbortSignal) => {
    const [found, slots] = await Promise.all([
      cron.getRoutine({ routine }, { signal }),
      cron.listRoutineRuns({ routine, pageSize }, { signal }),
    ]);
    return { it: found.routine, memory: found.memory, runs: slots.runs, more: slots.nextPageToken !== "" && pageSize < 1000 };
  };
  const found = useLoad(routine, load, { version: pageSize, live: true });
  const action = useAction();
  const act = (call: (request: { routine: string }) => Promise<unknown>) => () =>
    action.run(() => call({ routine }).then(found.reload));
  const it = found.value?.it;
  return (
    <Page title={it?.name || "Routine"} lead={it && standingOf(it)} back="/routines">
      <Await of={found}>
        {({ memory, runs, more }) => (
          <>
            <div class="card stack">
              <p class="words">{it?.prompt}</p>
              {it && <Setting of={it} />}
              <Problem text={action.error || reworded(it?.pauseReason ?? "")} />
              <div class="row">
                <button class="small" disabled={action.busy} onClick={act((request) => cron.runRoutine(request))}>
                  <Play />
                  Run now
                </button>
                {it?.state === RoutineState.PAUSED ? (
                  <button class="small" onClick={act((request) => cron.resumeRoutine(request))}>
                    Resume
                  </button>
                ) : (
                  <button class="small" onClick={act((request) => cron.pauseRoutine(request))}>
                    <Pause />
                    Pause
                  </button>
                )}
                <span class="grow" />
                <Confirmed
                  verb="Delete"
                  question="Delete this routine?"
                  act={() => cron.deleteRoutine({ routine }).then(() => go("/routines"))}
                >
                  Its schedule and the record of its runs go for good. Its sessions stay.
                </Confirmed>
              </div>
            </div>
            {memory?.notes && <Notes routine={routine} memory={memory} onForgotten={found.reload} />}
            <Section title="Runs">
              {!runs.length && <p class="calm">It has not run yet. “Run now” tries it.</p>}
              <div class="list">
                {runs.map((run, at) => (
                  <Slot key={idOf(run.id)} run={run} latest={at === 0} />
                ))}
              </div>
              {more && (
                <button class="small earlier" onClick={() => setPageSize(pageSize + 100)}>
                  Show more
                </button>
              )}
            </Section>
          </>
        )}
      </Await>
    </Page>
  );
}

function All(): JSX.Element {
  const [creating, setCreating] = useState(false);
  const load = async (signal: AbortSignal) =>
    (await allPages((paging) => cron.listRoutines(paging, { signal }))).flatMap((page) => page.routines);
  const routines = useLoad("", load, { live: true });
  const add = (
    <button onClick={() => setCreating(true)}>
      <Plus />
      Add
    </button>
  );
  return (
    <Page title="Routines" lead="Prompts that run on a schedule." actions={add}>
      <Await of={routines}>
        {(all) =>
          all.length ? (
            <div class="list">
              {all.map((routine) => (
                <a class="entry" key={idOf(routine.id)} href={`#/routines/${idOf(routine.id)}`}>
                  <span class={`mark ${routine.state === RoutineState.ACTIVE ? "works" : "idle"}`}>
                    {routine.state === RoutineState.PAUSED ? <Pause /> : <CalendarClock />}
                  </span>
                  <span class="grow lines">
                    <span class="clip title">{routine.name || routine.prompt}</span>
                    <span class="hint">{standingOf(routine)}</span>
                  </span>
                  <Outcome of={outcomeOf(routine)} />
                </a>
              ))}
            </div>
          ) : (
            <Empty icon={CalendarClock} title="No routines yet">
              <p>Add one here, or ask an agent for it: “Every weekday at nine, sum up the new issues.”</p>
            </Empty>
          )
        }
      </Await>
      {creating && <NewRoutine onClose={() => setCreating(false)} />}
    </Page>
  );
}

export function Routines({ id }: { id: string }): JSX.Element {
  return id ? <One id={id} /> : <All />;
}
