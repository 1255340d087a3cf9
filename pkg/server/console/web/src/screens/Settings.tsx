import { Bell, Check, MonitorSmartphone, SunMoon, TriangleAlert } from "lucide-preact";
import type { JSX } from "preact";
import { useState } from "preact/hooks";
import { allPages, approvals, consoleService, gateway, idOf } from "../api.ts";
import { forgetDevice, pushObstacle, turnPushOff, turnPushOn } from "../device.ts";
import { ago, inert, joined, when } from "../format.ts";
import { GrantScope } from "../gen/palyra/v1/common_pb.js";
import type { Device } from "../gen/palyra/v1/console_pb.js";
import type { Grant } from "../gen/palyra/v1/gateway_pb.js";
import { useAction, useLoad, type Loaded } from "../hooks.ts";
import { theme, type Theme } from "../theme.ts";
import { Await, Confirmed, Page, Problem, Said, Section, Segments } from "../ui/parts.tsx";
import { Channels } from "./Channels.tsx";

const themes: [Theme, string][] = [
  ["system", "System"],
  ["light", "Light"],
  ["dark", "Dark"],
];

function ThisDevice({ devices }: { devices: Loaded<Device[]> }): JSX.Element {
  const action = useAction();
  const [tested, setTested] = useState(false);
  const on = devices.value?.find((device) => device.current)?.push;
  const obstacle = pushObstacle();
  const act = (change: () => Promise<unknown>) => () => action.run(() => change().finally(devices.reload));
  const about =
    tested && on ? "A test is on its way." : "When an agent needs you or has finished. A push holds none of your content.";
  return (
    <Section title="This device">
      <div class="list">
        <div class="entry">
          <span class="mark idle">
            <SunMoon />
          </span>
          <span class="grow title">Theme</span>
          <Segments label="Theme" options={themes} value={theme.value} onChange={(chosen) => (theme.value = chosen)} />
        </div>
        <div class="entry">
          <span class={`mark ${on ? "good" : "idle"}`}>
            <Bell />
          </span>
          <span class="grow lines">
            <span class="title">Notifications</span>
            <span class="hint" role="status">
              <Said text={obstacle || about} />
            </span>
          </span>
          {on && (
            <button
              class="small quiet"
              disabled={action.busy}
              onClick={act(() => consoleService.testPush({}).then(() => setTested(true)))}
            >
              Test
            </button>
          )}
          <button
            class="small"
            disabled={action.busy || !devices.value || (!on && !!obstacle)}
            onClick={act(on ? turnPushOff : turnPushOn)}
          >
            {on ? "Turn off" : "Turn on"}
          </button>
        </div>
      </div>
      <Problem text={action.error} />
    </Section>
  );
}

function lastsOf(grant: Grant): string {
  if (grant.scope === GrantScope.SESSION) return "for one session";
  return grant.scope === GrantScope.TIMED ? `until ${when(grant.expireTime)}` : "always";
}

function Grants(): JSX.Element {
  const load = async (signal: AbortSignal) =>
    (await allPages((paging) => approvals.listGrants(paging, { signal }))).flatMap((page) => page.grants);
  const grants = useLoad("", load, { live: true });
  const action = useAction();
  const revoke = (grant: Grant) => action.run(() => approvals.revokeGrant({ grantId: grant.id }).then(grants.reload));
  return (
    <Section title="Grants">
      <Await of={grants}>
        {(all) =>
          all.length ? (
            <div class="list">
              {all.map((grant) => (
                <div class="entry" key={idOf(grant.id)}>
                  <span class="grow lines">
                    {grant.rules.map((rule) => (
                      <code>{inert(rule.text)}</code>
                    ))}
                    <span class="hint">{joined(lastsOf(grant), grant.workspace || "every folder", ago(grant.createTime))}</span>
                  </span>
                  <button class="small quiet" disabled={action.busy} onClick={() => revoke(grant)}>
                    Revoke
                  </button>
                </div>
              ))}
            </div>
          ) : (
            <p class="calm">None. When you answer a question with “Always”, its rule is kept here.</p>
          )
        }
      </Await>
      <Problem text={action.error} />
    </Section>
  );
}

function Devices({ devices }: { devices: Loaded<Device[]> }): JSX.Element {
  const signOut = async (device: Device) => {
    await consoleService.revokeDevice({ deviceId: device.id });
    if (device.current) forgetDevice();
    else devices.reload();
  };
  return (
    <Section title="Devices">
      <Await of={devices}>
        {(all) => (
          <div class="list">
            {all.map((device) => (
              <div class="entry" key={idOf(device.id)}>
                <span class={`mark ${device.current ? "works" : "idle"}`}>
                  <MonitorSmartphone />
                </span>
                <span class="grow lines">
                  <span class="title">{device.name}</span>
                  <span class="hint">
                    {joined(
                      device.current && "this device",
                      `since ${when(device.createTime)}`,
                      device.push && "notifications on",
                      device.suspended && "suspended by a restore",
                    )}
                  </span>
                </span>
                <Confirmed
                  verb="Sign out"
                  label={`Sign out ${device.current ? "this device" : device.name}`}
                  question={`Sign out ${device.name}?`}
                  act={() => signOut(device)}
                >
                  It loses its access at once, and the routines that were saved from it are paused. A new link signs it in again.
                </Confirmed>
              </div>
            ))}
          </div>
        )}
      </Await>
      <p class="hint">
        To add a phone, run <code>palyra console --phone</code> on the machine where Palyra runs.
      </p>
    </Section>
  );
}

function Doctor(): JSX.Element {
  const [round, setRound] = useState(0);
  const found = useLoad(String(round), (signal) => consoleService.diagnose({}, { signal }));
  const again = (
    <button class="small quiet" onClick={() => setRound(round + 1)}>
      Check again
    </button>
  );
  return (
    <Section title="Doctor" action={again}>
      <Await of={found} what="Checking…">
        {({ findings }) => (
          <div class="list">
            {findings.map(({ check, status, detail, fix }) => (
              <div class="entry top" key={check}>
                <span class={`mark ${{ ok: "good", warning: "waits" }[status] ?? "bad"}`} role="img" aria-label={status}>
                  {status === "ok" ? <Check /> : <TriangleAlert />}
                </span>
                <span class="grow lines">
                  <span class="title capital">{check}</span>
                  <span class="hint words">
                    <Said text={[detail, fix].filter(Boolean).join("\n")} />
                  </span>
                </span>
              </div>
            ))}
          </div>
        )}
      </Await>
    </Section>
  );
}

export function Settings(): JSX.Element {
  const health = useLoad("", (signal) => gateway.getHealth({}, { signal })).value;
  const load = async (signal: AbortSignal) =>
    (await allPages((paging) => consoleService.listDevices(paging, { signal }))).flatMap((page) => page.devices);
  const devices = useLoad("", load, { live: true });
  return (
    <Page title="Settings">
      <ThisDevice devices={devices} />
      <Grants />
      <Devices devices={devices} />
      <Channels />
      <Doctor />
      <p class="hint">
        Palyra {health?.version} ·{" "}
        <a href="licences.txt" target="_blank">
          Licences
        </a>
      </p>
    </Page>
  );
}
