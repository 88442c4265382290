// A Standard Schema is code, which only the process that was given it has. The log has its JSON Schema.
import { isDeepStrictEqual } from "node:util";
import type { StandardJSONSchemaV1, StandardSchemaV1 } from "@standard-schema/spec";
import { LRUCache } from "lru-cache";
import { AgentfoldError, messageOf } from "../../core/errors/error.ts";
import { goesBeyondJsonSchema } from "../../core/json/beyond-json-schema.ts";
import { describeIssue } from "../../core/json/foreign-schema.ts";
import type { JsonSchema } from "../../core/json/json-schema.ts";
import { toJson } from "../../core/json/to-json.ts";
import type { RunRequest } from "../log/entries.ts";
import { type Output, readOutput } from "./output-schema.ts";

/** One run's Standard Schema. */
export class OutputParser {
  readonly jsonSchema: JsonSchema;
  readonly kind: NonNullable<RunRequest["outputParser"]>;
  readonly #schema: StandardSchemaV1;
  /** Of the last answer that passed. It has a value only if JSON cannot hold that, as with a `Date`. */
  #passed: { value?: unknown } | undefined;

  constructor(schema: StandardSchemaV1) {
    const standard = schema["~standard"] as StandardSchemaV1.Props & Partial<StandardJSONSchemaV1.Props>;
    try {
      if (!standard.jsonSchema) throw new Error("its library has no converter");
      this.jsonSchema = standard.jsonSchema.input({ target: "draft-2020-12" });
    } catch (error) {
      const message = `This ${standard.vendor} schema cannot describe itself as JSON Schema: ${messageOf(error)}. Pass a JSON Schema instead.`;
      throw new AgentfoldError("invalid-request", message);
    }
    this.kind = goesBeyondJsonSchema(schema) ? "code" : "plain";
    this.#schema = schema;
  }

  /** Whether it can be the schema that the run was started with. */
  isOf({ outputSchema, outputParser }: RunRequest): boolean {
    return outputParser === this.kind && JSON.stringify(outputSchema) === JSON.stringify(this.jsonSchema);
  }

  /** The value is JSON, for the log. */
  async parse(answer: unknown): Promise<Output> {
    try {
      const parsed = await this.#schema["~standard"].validate(answer);
      if (parsed.issues) return { problem: parsed.issues.map(describeIssue).join("; ") || "it was refused" };
      const value = toJson(parsed.value);
      this.#passed = isDeepStrictEqual(value, parsed.value) ? {} : { value: parsed.value };
      return { value };
    } catch (error) {
      return { problem: messageOf(error) };
    }
  }

  /** The stored `data` of the answer `text`, in the types that the schema gives. */
  async revive(data: unknown, text: string): Promise<unknown> {
    if (!this.#passed && this.kind === "code") await this.parse((await readOutput(text, {})).value);
    const { value = data } = this.#passed ?? {};
    return value === data || isDeepStrictEqual(toJson(value), data) ? value : data;
  }
}

const bounded = (maxSize: number): LRUCache<string, OutputParser> =>
  new LRUCache({ maxSize, sizeCalculation: () => 1 });

/** By run id. Another process may end a run unnoticed, so even those of open runs are bounded. */
export class OutputParsers {
  readonly #open = bounded(100_000);
  /** For `retry` and `get`. */
  readonly #ended = bounded(1000);

  get(runId: string): OutputParser | undefined {
    return this.#open.get(runId) ?? this.#ended.get(runId);
  }

  hold(runId: string, parser: OutputParser): void {
    this.#open.set(runId, parser);
  }

  markEnded(runId: string): void {
    const parser = this.#open.get(runId);
    if (parser && this.#open.delete(runId)) this.#ended.set(runId, parser);
  }
}
