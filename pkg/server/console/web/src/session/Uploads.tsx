// The files that go with the next prompt.
import { signal, type Signal } from "@preact/signals";
import { ImagePlus, X } from "lucide-preact";
import type { JSX, TargetedEvent } from "preact";
import { useRef } from "preact/hooks";
import { IconButton } from "../ui/parts.tsx";
import type { Upload } from "./send.ts";

// These repeat the daemon's limits, so that a file is refused when it is chosen and not when it is sent.
const mostFiles = 20;
const mostBytes = 20 << 20;
const mostBytesTogether = 28 << 20;

const waiting = new Map<string, Signal<Upload[]>>();

/** Returns a session's files. They last as long as the page. */
export function uploadsOf(session: string): Signal<Upload[]> {
  const uploads = waiting.get(session) ?? signal<Upload[]>([]);
  waiting.set(session, uploads);
  return uploads;
}

export async function attach(uploads: Signal<Upload[]>, files: File[]): Promise<void> {
  for (const file of files) {
    const together = uploads.value.reduce((sum, each) => sum + each.data.length, file.size);
    if (file.size > mostBytes)
      throw new Error(`${file.name} is larger than 20 MiB. Put it in the workspace, and name it in the prompt.`);
    if (uploads.value.length >= mostFiles || together > mostBytesTogether) {
      throw new Error(`A prompt takes ${mostFiles} files and 28 MiB. Send these first, and ${file.name} with the next.`);
    }
    const upload = { name: file.name, data: new Uint8Array(await file.arrayBuffer()), artifact: "" };
    uploads.value = [...uploads.value, upload];
  }
}

export function AttachButton({ onFiles }: { onFiles: (files: File[]) => void }): JSX.Element {
  const input = useRef<HTMLInputElement>(null);
  const chosen = ({ currentTarget }: TargetedEvent<HTMLInputElement>) => {
    onFiles([...(currentTarget.files ?? [])]);
    currentTarget.value = "";
  };
  return (
    <>
      <input ref={input} type="file" multiple hidden onChange={chosen} />
      <IconButton icon={ImagePlus} label="Attach a photo or a file" onClick={() => input.current?.click()} />
    </>
  );
}

export function Uploads({ uploads }: { uploads: Signal<Upload[]> }): JSX.Element | null {
  if (!uploads.value.length) return null;
  return (
    <ul class="uploads">
      {uploads.value.map((upload) => (
        <li>
          <span class="clip">{upload.name}</span>
          <IconButton
            icon={X}
            label={`Remove ${upload.name}`}
            onClick={() => (uploads.value = uploads.value.filter((each) => each !== upload))}
          />
        </li>
      ))}
    </ul>
  );
}
