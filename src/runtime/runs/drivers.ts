import { oneCallDriver } from "../calls/one-call-driver.ts";
import { modelDriver } from "../model/driver.ts";
import type { OutputParser } from "../model/output-parser.ts";
import type { DriverFor } from "./run-loop.ts";

/** The name of the driver of a run that is one call. */
export const ONE_CALL = "call";

/** `parser` reads the answer of the outermost run. */
export const driversWith =
  (parser: () => OutputParser | undefined): DriverFor =>
  (active) => {
    const { driver } = active.journal.state.request;
    if (driver === ONE_CALL) return oneCallDriver(active);
    const model = modelDriver(active, active.parent ? () => undefined : parser);
    return driver === undefined ? model : active.host.drivers[driver]?.(active, model);
  };
