// What surrounds a conversation: its goal, plan, sub-tasks, jobs, screenshots and cost.
import { ChevronRight } from "lucide-preact";
import type { JSX } from "preact";
import { idOf, sessions, work } from "../api.ts";
import { counts } from "../fold.ts";
import { count, dollars, folderOf, inert, modeNames, placeOf, plural, when } from "../format.ts";
import { RunState, type Goal } from "../gen/palyra/v1/common_pb.js";
import type { Session } from "../gen/palyra/v1/session_pb.js";
import { useAction, useLoad } from "../hooks.ts";
import { workOf } from "../overview.ts";
import { go } from "../router.ts";
import { Files } from "../ui/Artifact.tsx";
import { Output } from "../ui/Output.tsx";
import { Confirmed, Facts, Problem, Section } from "../ui/parts.tsx";
import { StateMark } from "../ui/State.tsx";
import type { Feed } from "./feed.ts";
import { PlanList } from "./Items.tsx";
import { Subtasks } from "./Subtasks.tsx";

const mostScreenshots = 6;

function GoalView({ goal }: { goal: Goal }): JSX.Element {
  return (
    <Section title="Goal" action={<span class={`chip ${goal.met ? "good" : "idle"}`}>{goal.met ? "Met" : "Not met"}</span>}>
      <pre class="command">{inert(goal.command)}</pre>
      <p class="hint">
        Tried {plural(goal.rounds, "time")}, of {goal.maxRounds}.
      </p>
      {goal.changedTestFiles.length > 0 && (
        <p class="callout waits">The agent changed tests: {inert(goal.changedTestFiles.join(", "))}</p>
      )}
    </Section>
  );
}

function Jobs({ feed }: { feed: Feed }): JSX.Element | null {
  const action = useAction();
  const load = (signal: AbortSignal) => sessions.listJobs({ session: feed.id, pageSize: 100 }, { signal });
  const { value, reload } = useLoad("", load, { version: feed.steps.value, live: true });
  if (!value?.jobs.length) return null;
  return (
    <Section title="Jobs">
      {value.jobs.map((job) => (
        <div class="stack tight" key={job.number}>
          <div class="row">
            <StateMark state={job.running ? RunState.RUNNING : RunState.ABORTED} />
            <span class="grow lines">
              <code class="clip">{inert(job.command)}</code>
              <span class="hint">{job.state}</span>
            </span>
            {job.running && (
              <button
                class="small"
                aria-label={`Stop job ${job.number}`}
                disabled={action.busy}
                onClick={() => action.run(() => sessions.stopJob({ session: feed.id, job: job.number }).then(reload))}
              >
                Stop
              </button>
            )}
          </div>
          {job.lastOutput && <Output text={job.lastOutput.trimEnd()} growing />}
        </div>
      ))}
      <Problem text={action.error} />
    </Section>
  );
}

/** Its name, which opens to its whole path. */
function Folder({ path }: { path: string }): JSX.Element {
  return (
    <details>
      <summary>
        {placeOf(path)}
        <ChevronRight class="chevron" />
      </summary>
      <code class="faint">{path}</code>
    </details>
  );
}

export function Details({ feed, session }: { feed: Feed; session: Session }): JSX.Element {
  const { talk } = feed.now.value;
  const run = talk.active ?? talk.last;
  // No event tells of a goal's rounds before the run ends.
  const polled = workOf(feed.id)?.run;
  const goal = (talk.active && idOf(polled?.id) === idOf(talk.active.id) ? polled : run)?.goal;
  const items = talk.items.filter(counts);
  const tasks = items.flatMap((item) => item.subtasks ?? []);
  const screenshots = items.flatMap((item) => item.result?.images ?? []);
  const { usage, contextTokens, contextWindow } = session;
  const remove = async () => {
    await sessions.deleteSession({ session: feed.id });
    go("/");
  };
  return (
    <div class="details">
      {goal && <GoalView goal={goal} />}
      {talk.plan?.plan && (
        <Section title="Plan">
          <PlanList plan={talk.plan.plan} />
        </Section>
      )}
      {tasks.length > 0 && (
        <Section title="Sub-tasks">
          <Subtasks tree={tasks} />
        </Section>
      )}
      <Jobs feed={feed} />
      {screenshots.length > 0 && (
        <Section title="Screenshots">
          <Files session={feed.id} files={screenshots.slice(-mostScreenshots)} />
        </Section>
      )}
      <Section title="Cost">
        <Facts
          facts={[
            ["So far", usage?.costUsd === undefined && usage?.inputTokens ? "price unknown" : dollars(usage?.costUsd ?? 0)],
            ["Tokens", `${count(usage?.inputTokens ?? 0)} in, ${count(usage?.outputTokens ?? 0)} out`],
            ["Context", contextWindow ? `${count(contextTokens)} of ${count(contextWindow)}` : ""],
          ]}
        />
        {contextWindow > 0n && <progress aria-label="Context in use" value={Number(contextTokens)} max={Number(contextWindow)} />}
      </Section>
      <Section title="Session">
        <Facts
          facts={[
            ["Folder", <Folder path={folderOf(session)} />],
            ["Copy", session.worktree && <Folder path={session.workspace} />],
            ["Agent", session.agent],
            ["Model", session.model || run?.model],
            ["Mode", modeNames[talk.active?.approvalMode || session.approvalMode || run?.approvalMode || 0]],
            ["Began", when(session.createTime)],
          ]}
        />
        <div class="row">
          {session.worktree && (
            <Confirmed verb="Discard" question="Discard this work?" act={() => work.discardSession({ session: feed.id })}>
              The session stops and its copy is cleared away. Its work can still be applied, until you delete the session.
            </Confirmed>
          )}
          <Confirmed verb="Delete" question="Delete this session?" act={remove}>
            Its conversation and checkpoints go for good{session.worktree && ", and so does the work that you have not applied"}.
            The files in your folder stay.
          </Confirmed>
        </div>
      </Section>
    </div>
  );
}
