// A session's files. They come through the API and are never served at an address, so none can act as a page.
import { Download, Paperclip } from "lucide-preact";
import type { JSX } from "preact";
import { useEffect, useState } from "preact/hooks";
import { sessions } from "../api.ts";
import type { Attachment } from "../gen/palyra/v1/common_pb.js";
import { useAction, useLoad } from "../hooks.ts";
import { Dialog, Problem } from "./parts.tsx";

/** No type here can hold a script, as SVG can. */
const pictures = ["image/png", "image/jpeg", "image/gif", "image/webp"];

async function read(session: string, name: string, signal?: AbortSignal): Promise<BlobPart[]> {
  const parts: BlobPart[] = [];
  for (let offset = 0n; ;) {
    const { data, sizeBytes } = await sessions.getArtifact({ session, name, offset }, { signal });
    parts.push(data.slice());
    offset += BigInt(data.length);
    if (offset >= sizeBytes || !data.length) return parts;
  }
}

/** Saves a file. Its type keeps a browser from ever showing it. */
export function download(name: string, parts: BlobPart[]): void {
  const link = document.createElement("a");
  link.href = URL.createObjectURL(new Blob(parts, { type: "application/octet-stream" }));
  link.download = name;
  link.click();
  setTimeout(() => URL.revokeObjectURL(link.href), 60_000);
}

export function SaveArtifact(props: { session: string; artifact: string; label: string; name?: string }): JSX.Element {
  const action = useAction();
  const save = async () => download(props.name ?? props.artifact, await read(props.session, props.artifact));
  return (
    <>
      <button class="small" disabled={action.busy} onClick={() => action.run(save)}>
        {props.name ? <Paperclip /> : <Download />}
        <span class="clip">{props.label}</span>
      </button>
      <Problem text={action.error} />
    </>
  );
}

function Picture({ session, file }: { session: string; file: Attachment }): JSX.Element {
  const [large, setLarge] = useState(false);
  const { value: url, error } = useLoad(file.artifact, async (signal) => {
    return URL.createObjectURL(new Blob(await read(session, file.artifact, signal), { type: file.mediaType }));
  });
  useEffect(() => () => URL.revokeObjectURL(url ?? ""), [url]);
  const name = file.name || "Screenshot";
  if (error) return <Problem text={error} />;
  return (
    <>
      <button class="picture" aria-label={`Enlarge ${name}`} onClick={() => setLarge(true)}>
        {url && <img src={url} alt={name} />}
      </button>
      {large && (
        <Dialog title={name} wide onClose={() => setLarge(false)}>
          <img class="large" src={url} alt={name} />
        </Dialog>
      )}
    </>
  );
}

export function Files({ session, files }: { session: string; files: Attachment[] | undefined }): JSX.Element | null {
  if (!files?.length) return null;
  return (
    <div class="files">
      {files.map((file) =>
        pictures.includes(file.mediaType) ? (
          <Picture key={file.artifact} session={session} file={file} />
        ) : (
          <SaveArtifact key={file.artifact} session={session} artifact={file.artifact} label={file.name} name={file.name} />
        ),
      )}
    </div>
  );
}
