import { setTimeout as sleep } from "node:timers/promises";
import type { ToolContext } from "agentfold";

const image = { name: "dot.png", mediaType: "image/png", data: Buffer.from([137, 80, 78, 71]) };
const note = { name: "note.txt", mediaType: "text/plain", data: "A note." };

/** @AITool Gives text. */
export const test_simple_text = () => "Some text.";

/** @AITool Gives an image. */
export const test_image_content = async ({ attach }: ToolContext) => void (await attach(image));

/** @AITool Gives a sound. */
export const test_audio_content = async ({ attach }: ToolContext) =>
  void (await attach({ name: "beep.wav", mediaType: "audio/wav", data: "RIFF" }));

/** @AITool Gives a file. */
export const test_embedded_resource = async ({ attach }: ToolContext) => void (await attach(note));

/** @AITool Gives text, an image and a file. */
export async function test_multiple_content_types({ attach }: ToolContext) {
  await attach(image);
  await attach(note);
  return "All three.";
}

/** @AITool Fails. */
export function test_error_handling() {
  throw new Error("This tool always fails.");
}

/** @AITool Reports its progress. */
export async function test_tool_with_progress({ progress }: ToolContext) {
  for (const step of ["start", "middle", "end"]) {
    progress(step);
    await sleep(50);
  }
  return "Done.";
}

/** @AITool Asks first. @approval */
export const test_input_required_result_elicitation = () => "state-ok";

/** @AITool Asks first. @approval */
export const test_input_required_result_request_state = () => "state-ok";

/** @AITool Asks first. @approval */
export const test_input_required_result_tampered_state = () => "state-ok";

/** @AITool Asks first. @approval */
export const test_streaming_elicitation = () => "state-ok";

/** @AITool Writes to the log, which is no client's to read. */
export const test_logging_tool = ({ log }: ToolContext) => log.info("Called.");
