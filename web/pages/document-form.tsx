import type { DocumentInfo } from "agentfold/client";
import type { VNode } from "preact";
import { useState } from "preact/hooks";
import { Choices } from "../components/choices.tsx";
import { Ask } from "../components/dialog.tsx";
import { Field } from "../components/field.tsx";
import { useAgent } from "../state/agent.ts";
import { ignoring } from "../state/requests.ts";

export type OpenDocument = DocumentInfo & { text: string };

interface DocumentFormProps {
  /** Absent for a new one. */
  of?: OpenDocument;
  onSaved(saved: DocumentInfo & { warnings: string[] }): Promise<void>;
  onClose(): void;
}

export function DocumentForm({ of, onSaved, onClose }: DocumentFormProps): VNode {
  const { client } = useAgent();
  const [source, setSource] = useState<"file" | "text">(of && !of.fileName ? "text" : "file");

  async function checkIsFree(id: string): Promise<void> {
    if (await client.knowledge.get(id).catch(ignoring(404)))
      throw new Error(`There is a document named ${id} already. Edit that one, or choose another name.`);
  }

  async function save(fields: FormData): Promise<void> {
    const typed = (name: string): string => `${fields.get(name) ?? ""}`;
    const chosen = fields.get("file");
    const file = chosen instanceof File && chosen.name ? chosen : undefined;
    const id = of?.id ?? (typed("name").trim() || file?.name || "");
    if (!of) await checkIsFree(id);
    const roles = typed("roles")
      .split(",")
      .flatMap((role) => role.trim() || []);
    const content = file ? { file: (await client.upload(file)).id } : { text: typed("text") || (of?.text ?? "") };
    const labels = { title: typed("title"), roles };
    await onSaved(await client.knowledge.put(id, { ...content, ...labels }));
  }

  return (
    <Ask title={of ? `Edit ${of.id}` : "Add a document"} verb="Save" onConfirm={save} onClose={onClose}>
      <Choices<typeof source>
        label="Source"
        of={[
          ["file", "From a file"],
          ["text", "From text"],
        ]}
        value={source}
        onChange={setSource}
      />
      {source === "file" ? (
        <Field key="file" label="File" hint={of && "Choose none to keep the present text."}>
          {(attributes) => <input {...attributes} type="file" name="file" required={!of} />}
        </Field>
      ) : (
        <Field key="text" label="Text" hint="In Markdown.">
          {(attributes) => (
            <textarea {...attributes} class="document-text" name="text" dir="auto" defaultValue={of?.text} required />
          )}
        </Field>
      )}
      {!of && (
        <Field
          label="Name"
          hint={source === "file" ? "Answers cite it. By default it is the file's." : "Answers cite it."}
        >
          {(attributes) => <input {...attributes} name="name" autocomplete="off" required={source === "text"} />}
        </Field>
      )}
      <Field label="Title" hint="Optional.">
        {(attributes) => <input {...attributes} name="title" dir="auto" autocomplete="off" defaultValue={of?.title} />}
      </Field>
      <Field label="Roles" hint="Who may find it, with commas between them. Leave it empty for everyone.">
        {(attributes) => (
          <input
            {...attributes}
            name="roles"
            autocomplete="off"
            autocapitalize="off"
            defaultValue={of?.roles?.join(", ")}
          />
        )}
      </Field>
    </Ask>
  );
}
