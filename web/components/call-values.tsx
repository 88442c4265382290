// A call's arguments and result. Those of a program or a command are code and output, and are drawn as such.
import type { ComponentProps, VNode } from "preact";
import { Code } from "../markdown/code.tsx";
import { Fields, isRecord, Value, withMarksSpelled } from "./value.tsx";

const SOURCES = new Map([
  ["run_code", { argument: "code", language: "typescript" }],
  ["run_command", { argument: "command", language: "bash" }],
]);

const LONGEST_GIST = 200;

/** The arguments in one line. */
export const gistOf = (args: unknown): string =>
  Object.values(isRecord(args) ? args : {})
    .filter((value) => typeof value !== "object")
    .join(", ")
    .slice(0, LONGEST_GIST);

export const runsCode = (tool: string): boolean => SOURCES.has(tool);

export function CallArguments({ tool, ...fields }: { tool: string } & ComponentProps<typeof Fields>): VNode {
  const source = SOURCES.get(tool);
  const { [source?.argument ?? ""]: text, ...others } = isRecord(fields.of) ? fields.of : {};
  if (!source || typeof text !== "string" || Object.keys(others).length) return <Fields {...fields} />;
  return <Code language={source.language} text={withMarksSpelled(text)} />;
}

const Output = ({ label, text }: { label: string; text: unknown }): VNode | null =>
  text ? (
    <div class="output">
      <p class="label">{label}</p>
      <Value of={text} />
    </div>
  ) : null;

function CodeResult({
  of: { logs, stdout, stderr, exitCode, result, ...others },
}: {
  of: Record<string, unknown>;
}): VNode {
  return (
    <>
      <Output label="Output" text={Array.isArray(logs) ? logs.join("\n") : stdout} />
      <Output label="Error output" text={stderr} />
      {result !== undefined && result !== null && <Result of={result} />}
      {exitCode !== undefined && <p class="muted">Exit code {String(exitCode)}</p>}
      {Object.keys(others).length > 0 && <Fields of={others} />}
    </>
  );
}

const Result = ({ of }: { of: unknown }): VNode => (
  <div>
    <p class="label">Result</p>
    <Fields of={of} />
  </div>
);

export function CallValues({ tool, args, result }: { tool: string; args: unknown; result: unknown }): VNode {
  const hasArguments = isRecord(args) ? Object.keys(args).length > 0 : args !== undefined;
  return (
    <>
      {hasArguments && (
        <div>
          {!runsCode(tool) && <p class="label">Arguments</p>}
          <CallArguments tool={tool} of={args} />
        </div>
      )}
      {runsCode(tool) && isRecord(result) ? <CodeResult of={result} /> : result !== undefined && <Result of={result} />}
    </>
  );
}
