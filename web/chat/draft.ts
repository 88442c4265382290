import { signal } from "@preact/signals";
import type { AgentClient, FileInfo } from "agentfold/client";
import { type Kept, type KeptFile, kept } from "../state/kept.ts";
import { describeProblem } from "../state/requests.ts";
import { newKey, type Outgoing } from "./conversation.ts";

export interface Upload extends KeptFile {
  name: string;
  problem?: string;
}

const blank = (): Outgoing => ({ text: "", files: [], key: newKey() });

const nameOf = (sessionId = ""): string => `draft ${sessionId}`;

/** Each user's, by name. A draft outlives its view, so that uploads and sending go on while another chat is shown. */
const drafts = new WeakMap<Kept, Map<string, Draft>>();

/** What has been typed and attached. It outlasts a reload, a visit to another chat and a trip to the sign-in page. */
export class Draft {
  readonly message = signal(blank());
  /** Those that are under way, or have failed. */
  readonly uploads = signal<Upload[]>([]);
  readonly #client: AgentClient;
  readonly #kept = kept();
  #name: string;

  static of(client: AgentClient, sessionId: string | undefined): Draft {
    return drafts.get(kept())?.get(nameOf(sessionId)) ?? new Draft(client, nameOf(sessionId));
  }

  private constructor(client: AgentClient, name: string) {
    this.#client = client;
    this.#name = name;
    drafts.set(this.#kept, (drafts.get(this.#kept) ?? new Map()).set(name, this));
    const last = this.#kept.get<{ message: Outgoing; uploads: Upload[] }>(name);
    if (!last) return;
    this.message.value = last.message;
    this.uploads.value = last.uploads;
    // Also those that have failed: leaving a page breaks its requests off, and that looks like any other failure.
    for (const upload of last.uploads) void this.#upload(upload, this.#kept.getFile(upload));
  }

  change(changes: { text?: string; files?: FileInfo[] }): void {
    this.message.value = { ...this.message.value, ...changes, key: newKey() };
    this.#keep();
  }

  /** Removes what was sent, and leaves what has been added since. */
  remove(sent: Outgoing): void {
    const { text, files } = this.message.value;
    this.change({
      text: text.startsWith(sent.text) ? text.slice(sent.text.length) : text,
      files: files.filter((file) => !sent.files.includes(file)),
    });
  }

  /** A new chat has got its id. */
  moveTo(sessionId: string | undefined): void {
    this.#kept.set(this.#name, undefined);
    drafts.get(this.#kept)?.delete(this.#name);
    this.#name = nameOf(sessionId);
    drafts.get(this.#kept)?.set(this.#name, this);
    this.#keep();
  }

  attach(files: FileList): void {
    for (const file of files) {
      const upload = { id: newKey(), since: Date.now(), name: file.name };
      this.uploads.value = [...this.uploads.value, upload];
      this.#kept.setFile(upload, file);
      void this.#upload(upload, file);
    }
  }

  dismiss(upload: Upload): void {
    this.uploads.value = this.uploads.value.filter(({ id }) => id !== upload.id);
    this.#kept.setFile(upload, undefined);
    this.#keep();
  }

  async #upload(upload: Upload, source: File | Promise<File | undefined>): Promise<void> {
    this.#mark(upload, undefined);
    try {
      const file = await source;
      if (!file) throw new Error("The page was left before it had arrived. Attach it again.");
      const stored = await this.#client.upload(file);
      if (this.uploads.value.some(({ id }) => id === upload.id))
        this.change({ files: [...this.message.value.files, stored] });
      this.dismiss(upload);
    } catch (error) {
      this.#mark(upload, describeProblem(error));
    }
  }

  #mark({ id }: Upload, problem: string | undefined): void {
    this.uploads.value = this.uploads.value.map((upload) => (upload.id === id ? { ...upload, problem } : upload));
    this.#keep();
  }

  #keep(): void {
    const [message, uploads] = [this.message.value, this.uploads.value];
    const isEmpty = !message.text && !message.files.length && !uploads.length;
    this.#kept.set(this.#name, isEmpty ? undefined : { message, uploads });
  }
}
