import { openServices } from "../app/services.ts";

/** For tests, evals and the command line. The app passes its own to createAgent, and this is then not called. */
export default () => openServices(":memory:");
