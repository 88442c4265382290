import type { AgentClient, FileInfo } from "agentfold/client";
import { Download, FileText } from "lucide-preact";
import type { VNode } from "preact";
import { useState } from "preact/hooks";
import { saveFile } from "../components/save-file.ts";
import { attempt } from "../components/toasts.tsx";
import { useAgent } from "../state/agent.ts";
import { useLoaded } from "../state/loading.ts";

const LARGEST_PICTURE = 10_000_000;

const isPicture = ({ mediaType, size }: FileInfo): boolean =>
  /^image\/(png|jpeg|gif|webp|avif|svg\+xml)\b/i.test(mediaType) && size <= LARGEST_PICTURE;

const sizeOf = ({ size }: FileInfo): string =>
  size < 1000 ? `${size} B` : size < 1e6 ? `${Math.round(size / 1000)} kB` : `${(size / 1e6).toFixed(1)} MB`;

/** A data URL has no origin, so an SVG cannot act as this page even if it is opened in a tab. */
async function dataUrlOf(client: AgentClient, { id }: FileInfo): Promise<string> {
  const reader = new FileReader();
  reader.readAsDataURL(await client.download(id));
  await new Promise((resolve) => reader.addEventListener("loadend", resolve));
  return reader.result as string;
}

export const download = async (client: AgentClient, { id, name }: FileInfo): Promise<void> =>
  saveFile(name, await client.download(id));

function FileView({ file }: { file: FileInfo }): VNode {
  const { client } = useAgent();
  const [isBroken, setBroken] = useState(false);
  const { value: picture } = useLoaded(async () => isPicture(file) && dataUrlOf(client, file), [file.id]);
  const save = attempt(() => download(client, file));
  return (
    <li class="file">
      {picture && !isBroken && <img src={picture} alt={file.name} onError={() => setBroken(true)} />}
      <button type="button" onClick={save} title={`Download ${file.name}`}>
        <FileText size={16} aria-hidden="true" />
        <span class="name">{file.name}</span>
        <span class="muted">{sizeOf(file)}</span>
        <Download size={14} aria-hidden="true" />
      </button>
    </li>
  );
}

export function Files({ files }: { files?: FileInfo[] }): VNode | null {
  if (!files?.length) return null;
  return (
    <ul class="files">
      {files.map((file) => (
        <FileView key={file.id} file={file} />
      ))}
    </ul>
  );
}
