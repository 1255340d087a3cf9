import { timestampFromDate } from "@bufbuild/protobuf/wkt";
import { createClient } from "@connectrpc/connect";
import { ChartColumn } from "lucide-preact";
import type { JSX } from "preact";
import { useState } from "preact/hooks";
import { idOf, transport } from "../api.ts";
import { count, dollars, plural } from "../format.ts";
import { UsageGroup, UsageService, type UsageRow } from "../gen/palyra/v1/usage_pb.js";
import { useLoad } from "../hooks.ts";
import { Await, Empty, Page, Section, Segments } from "../ui/parts.tsx";
import { Chart } from "./Chart.tsx";

const usage = createClient(UsageService, transport);
/** How many models get a colour of their own. */
const mostSeries = 4;

/** Returns the start of each of the last days, by this device's clock. */
function lastDays(days: number): Date[] {
  const now = new Date();
  return Array.from({ length: days }, (_, at) => new Date(now.getFullYear(), now.getMonth(), now.getDate() - days + 1 + at));
}

function keyOf(day: Date): string {
  return [day.getFullYear(), day.getMonth() + 1, day.getDate()].map((part) => String(part).padStart(2, "0")).join("-");
}

async function load(days: Date[], signal: AbortSignal) {
  const range = {
    startTime: timestampFromDate(days[0] ?? new Date()),
    timeZone: Intl.DateTimeFormat().resolvedOptions().timeZone,
  };
  const by = (...groups: UsageGroup[]) => usage.getUsageSummary({ ...range, groups }, { signal });
  const [daily, models, agents, routines] = await Promise.all([
    by(UsageGroup.DAY, UsageGroup.MODEL),
    by(UsageGroup.MODEL),
    by(UsageGroup.AGENT),
    by(UsageGroup.ROUTINE),
  ]);
  return { days, total: daily.total, daily: daily.rows, models: models.rows, agents: agents.rows, routines: routines.rows };
}

const modelOf = (row: UsageRow) => row.model || "not recorded";

function costOf(row: UsageRow): string {
  if (row.unpricedCalls && row.unpricedCalls === row.calls) return "unknown";
  return dollars(row.knownCostUsd) + (row.unpricedCalls ? "+" : "");
}

function Breakdown({ by, rows, name }: { by: string; rows: UsageRow[]; name: (row: UsageRow) => string }): JSX.Element | null {
  if (!rows.length) return null;
  return (
    <Section title={`By ${by.toLowerCase()}`}>
      <table class="figures">
        <thead>
          <tr>
            {[by, "Calls", "Tokens", "Cost"].map((heading) => (
              <th scope="col">{heading}</th>
            ))}
          </tr>
        </thead>
        <tbody>
          {rows.map((row) => (
            <tr>
              <td>{name(row)}</td>
              <td>{count(row.calls)}</td>
              <td>{count(row.tokens)}</td>
              <td>{costOf(row)}</td>
            </tr>
          ))}
        </tbody>
      </table>
    </Section>
  );
}

function Summary({ days, total, daily, models, agents, routines }: Awaited<ReturnType<typeof load>>): JSX.Element {
  const [chosen, choose] = useState<"cost" | "tokens">();
  if (!total?.calls) {
    return (
      <Empty icon={ChartColumn} title="No model was called in these days">
        <p>Tokens and cost appear here once an agent has worked.</p>
      </Empty>
    );
  }
  const measure = chosen ?? (total.knownCostUsd ? "cost" : "tokens");
  const named = models.slice(0, mostSeries).map(modelOf);
  const series = models.length > mostSeries ? [...named, "others"] : named;
  const seriesOf = (row: UsageRow) => (named.includes(modelOf(row)) ? named.indexOf(modelOf(row)) : mostSeries);
  const bars = days.map((day) => {
    const rows = daily.filter((row) => row.day === keyOf(day));
    const add = (sum: number, row: UsageRow) => sum + (measure === "cost" ? row.knownCostUsd : Number(row.tokens));
    return {
      label: day.toLocaleDateString(undefined, { month: "short", day: "numeric" }),
      values: series.map((_, at) => rows.filter((row) => seriesOf(row) === at).reduce(add, 0)),
    };
  });
  return (
    <>
      <dl class="tiles">
        {Object.entries({ Cost: costOf(total), Tokens: count(total.tokens), Calls: count(total.calls) }).map(([name, value]) => (
          <div class="card" key={name}>
            <dt class="label">{name}</dt>
            <dd>{value}</dd>
          </div>
        ))}
      </dl>
      <div class="card stack">
        <Chart
          title={measure === "cost" ? "Cost a day" : "Tokens a day"}
          series={series}
          bars={bars}
          show={measure === "cost" ? dollars : count}
        />
        <div class="row">
          <Segments
            label="Measure"
            options={[
              ["cost", "Cost"],
              ["tokens", "Tokens"],
            ]}
            value={measure}
            onChange={choose}
          />
        </div>
        {total.unpricedCalls > 0n && (
          <p class="hint">The cost leaves out {plural(Number(total.unpricedCalls), "call")} of unknown price.</p>
        )}
      </div>
      <Breakdown by="Model" rows={models} name={modelOf} />
      <Breakdown by="Agent" rows={agents} name={(row) => row.agent || "not recorded"} />
      <Breakdown by="Routine" rows={routines.filter((row) => row.routineId)} name={(row) => row.routine || idOf(row.routineId)} />
    </>
  );
}

export function Usage(): JSX.Element {
  const [days, setDays] = useState(30);
  const found = useLoad(String(days), (signal) => load(lastDays(days), signal), { live: true });
  const periods = [7, 30, 90].map((period): [number, string] => [period, `${period} days`]);
  return (
    <Page title="Usage" actions={<Segments label="Period" options={periods} value={days} onChange={setDays} />}>
      <Await of={found}>{(summary) => <Summary {...summary} />}</Await>
    </Page>
  );
}
