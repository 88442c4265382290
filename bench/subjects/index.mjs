import agentfold from "./agentfold/subject.mjs";
import aiSdk from "./ai-sdk/subject.mjs";
import eve from "./eve/subject.mjs";
import flue from "./flue/subject.mjs";
import mastra from "./mastra/subject.mjs";
import openaiAgents from "./openai-agents/subject.mjs";
import relay from "./relay/subject.mjs";
import storingRelay from "./storing-relay/subject.mjs";

/**
 * @typedef {object} Subject
 * @property {string} name Its folder here and under .work/.
 * @property {string} label
 * @property {"product" | "framework" | "library" | "floor"} kind
 * @property {string} keeps What it stores of a turn.
 * @property {string} [mainPackage] The package whose version is reported.
 * @property {(tools: object[]) => Record<string, string>} files The project's sources, tools aside.
 * @property {(tool: object) => Record<string, string>} toolFile
 * @property {string[]} [build] Arguments to node.
 * @property {boolean} [comparesRebuilds] Also time 100 tools, and a build after an edit.
 * @property {string[]} start Arguments to node. The server gets PORT, HOST and MODEL_URL.
 * @property {string[]} [dev] Like `start`, for the server that reloads.
 * @property {Record<string, string>} [env]
 * @property {{ names: string[], files: Record<string, string> }} [formats] Other wire formats, and the sources with which
 *   MODEL_FORMAT chooses one.
 * @property {number} [warmUpFactor]
 * @property {(http: object, turn: { sessionId: string, message: string, onText: Function }) => Promise<void>} turn
 */

/** @type {Record<string, Subject>} */
export const SUBJECTS = Object.fromEntries(
  [agentfold, eve, mastra, flue, aiSdk, openaiAgents, relay, storingRelay].map((subject) => [subject.name, subject]),
);
