import { signal } from "@preact/signals";
import type { AgentClient, FileInfo } from "agentfold/client";
import { describeProblem } from "../state/requests.ts";
import { newKey, type Outgoing } from "./conversation.ts";

export interface Upload {
  name: string;
  problem?: string;
}

const blank = (): Outgoing => ({ text: "", files: [], key: newKey() });

/** What has been typed and attached. It outlasts a reload, a visit to another chat and a trip to the sign-in page. */
export class Draft {
  readonly message = signal(blank());
  /** Those that are under way, or have failed. */
  readonly uploads = signal<Upload[]>([]);
  readonly #client: AgentClient;
  #name: string;

  constructor(client: AgentClient, name: string) {
    this.#client = client;
    this.#name = name;
    const kept = sessionStorage.getItem(this.#key);
    if (kept) this.message.value = JSON.parse(kept);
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

  moveTo(name: string): void {
    sessionStorage.removeItem(this.#key);
    this.#name = name;
    this.#keep();
  }

  attach(files: FileList): void {
    for (const file of files) void this.#upload(file);
  }

  dismiss(upload: Upload): void {
    this.uploads.value = this.uploads.value.filter((other) => other !== upload);
  }

  async #upload(file: File): Promise<void> {
    const upload = { name: file.name };
    this.uploads.value = [...this.uploads.value, upload];
    try {
      const stored = await this.#client.upload(file);
      if (this.uploads.value.includes(upload)) this.change({ files: [...this.message.value.files, stored] });
      this.dismiss(upload);
    } catch (error) {
      const failed = { ...upload, problem: describeProblem(error) };
      this.uploads.value = this.uploads.value.map((other) => (other === upload ? failed : other));
    }
  }

  get #key(): string {
    return `agentfold.draft ${this.#name}`;
  }

  #keep(): void {
    const { text, files } = this.message.value;
    // First, so that a text beyond the browser's quota leaves no older one behind.
    sessionStorage.removeItem(this.#key);
    try {
      if (text || files.length) sessionStorage.setItem(this.#key, JSON.stringify(this.message.value));
    } catch {
      // It is still in the box.
    }
  }
}
