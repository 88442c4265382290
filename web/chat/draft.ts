import { signal } from "@preact/signals";
import type { AgentClient, FileInfo } from "agentfold/client";
import { type Kept, type KeptFile, kept } from "../state/kept.ts";
import { newKey } from "../state/key.ts";
import { describeProblem } from "../state/requests.ts";
import type { Outgoing } from "./deliver.ts";

export interface Upload extends KeptFile {
  name: string;
  problem?: string;
}

interface Stored {
  message: Outgoing;
  uploads: Upload[];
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
  #sessionId: string | undefined;

  static of(client: AgentClient, sessionId: string | undefined): Draft {
    return drafts.get(kept())?.get(nameOf(sessionId)) ?? new Draft(client, sessionId);
  }

  /** Drops the draft of a deleted session, and all else that was begun in it. */
  static forgetChat(sessionId: string): void {
    const [store, name] = [kept(), nameOf(sessionId)];
    for (const upload of store.get<Stored>(name)?.uploads ?? []) store.setFile(upload, undefined);
    store.forgetChat(sessionId);
    const draft = drafts.get(store)?.get(name);
    if (!draft) return;
    draft.message.value = blank();
    draft.uploads.value = [];
  }

  private constructor(client: AgentClient, sessionId: string | undefined) {
    this.#client = client;
    this.#sessionId = sessionId;
    const name = nameOf(sessionId);
    drafts.set(this.#kept, (drafts.get(this.#kept) ?? new Map()).set(name, this));
    const last = this.#kept.get<Stored>(name);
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
    this.#kept.set(nameOf(this.#sessionId), undefined);
    drafts.get(this.#kept)?.delete(nameOf(this.#sessionId));
    this.#sessionId = sessionId;
    drafts.get(this.#kept)?.set(nameOf(sessionId), this);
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
    this.#kept.set(nameOf(this.#sessionId), isEmpty ? undefined : { message, uploads }, this.#sessionId);
  }
}
