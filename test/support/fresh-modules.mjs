// Fast tests share processes, so that libraries load once. Our own modules, with their state and hooks, are new for each file.
import { vi } from "vitest";

vi.resetModules();
