import type { LanguageModelV4CallOptions } from "@ai-sdk/provider";
import { ModelError } from "../runtime/model/model.ts";

interface Issue {
  path?: unknown[];
  message: string;
}

/** A value that fails a package's check before there is a stream is in our request, which was not sent. */
export async function startStream<Result>(
  model: { doStream(options: LanguageModelV4CallOptions): PromiseLike<Result> },
  options: LanguageModelV4CallOptions,
): Promise<Result> {
  try {
    return await model.doStream(options);
  } catch (error) {
    const { name, cause, value } = Object(error);
    if (!/TypeValidation/.test(name)) throw error;
    // The error's own message repeats the whole value, which may hold a credential.
    const issues: Issue[] = cause?.issues ?? [];
    const reasons = issues.map(({ path = [], message }) => [path.join("."), message].filter(Boolean).join(": "));
    const tool = options.tools?.find((each) => each.type === "provider" && each.args === value);
    const what = tool ? `the args of ${tool.name}` : "the request";
    throw new ModelError(
      "model-rejected",
      `Nothing was sent, because the provider's package refused ${what}. ${reasons.join("; ")}`.trim(),
    );
  }
}
