// The channels are only shown. Changing one needs the admin right, which no device has.
import { Code, createClient } from "@connectrpc/connect";
import { Pause, Send, TriangleAlert } from "lucide-preact";
import type { JSX } from "preact";
import { allPages, hasCode, transport } from "../api.ts";
import { ago, joined, plural } from "../format.ts";
import { ChannelKind, ChannelService, type ChatChannel } from "../gen/palyra/v1/channel_pb.js";
import { useLoad } from "../hooks.ts";
import { Await, Said, Section } from "../ui/parts.tsx";

const service = createClient(ChannelService, transport);

/** Returns none for a device that is not the owner's. */
export async function loadChannels(signal: AbortSignal): Promise<ChatChannel[]> {
  try {
    return (await allPages((paging) => service.listChannels(paging, { signal }))).flatMap((page) => page.channels);
  } catch (error) {
    if (hasCode(error, Code.PermissionDenied)) return [];
    throw error;
  }
}

function Row({ channel }: { channel: ChatChannel }): JSX.Element {
  const { name, kind, address, paused, problem, waiting, sendTime } = channel;
  const [tone, Icon] = paused ? ["idle", Pause] : problem ? ["waits", TriangleAlert] : ["good", Send];
  return (
    <div class="entry">
      <span class={`mark ${tone}`}>
        <Icon />
      </span>
      <span class="grow lines">
        <span class="title">{name}</span>
        <span class="hint">
          {joined(
            ChannelKind[kind].toLowerCase(),
            address,
            paused && "paused",
            waiting > 0 && `${plural(waiting, "message")} to send`,
            sendTime && `last sent ${ago(sendTime)}`,
          )}
        </span>
        {problem && (
          <span class="hint">
            <Said text={problem} />
          </span>
        )}
      </span>
    </div>
  );
}

export function Channels(): JSX.Element {
  const channels = useLoad("", loadChannels, { live: true });
  return (
    <Section title="Channels">
      <Await of={channels}>
        {(all) => (
          <div class="list">
            {all.map((channel) => (
              <Row key={channel.name} channel={channel} />
            ))}
          </div>
        )}
      </Await>
      <p class="hint">
        To be reached by Telegram, ntfy or a webhook, run <code>palyra channels add</code> on the machine where Palyra runs.
      </p>
    </Section>
  );
}
