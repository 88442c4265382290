import type { BuiltInOptions, Skill } from "./feature-config.ts";

export const SANDBOX_TYPES = ["bubblewrap", "container", "custom", "none"] as const;
export const CONTAINER_ENGINES = ["docker", "podman"] as const;

export type SandboxType = (typeof SANDBOX_TYPES)[number];

export const SANDBOX_DEFAULTS = {
  network: false,
  memoryBytes: 2 * 1024 ** 3,
  processes: 256,
  diskBytes: 512 * 1024 ** 2,
  concurrency: 16,
};

export interface SandboxSettings extends Partial<typeof SANDBOX_DEFAULTS> {
  type?: SandboxType;
  image?: string;
  engine?: (typeof CONTAINER_ENGINES)[number];
  /** More of the machine that bubblewrap shows, read-only. */
  folders?: string[];
}

export interface SandboxConfig {
  type: SandboxType;
  /** The project's `sandbox.ts`, if the type is "custom". */
  file?: string;
  skills: Omit<Skill, "body" | "description">[];
  /** The options of each tool that is on. */
  tools: { run_command?: BuiltInOptions; run_skill_script?: BuiltInOptions };
}

export const sandboxConfigIn = (features: { name: string; config?: unknown }[]): SandboxConfig | undefined =>
  features.find(({ name }) => name === "sandbox")?.config as SandboxConfig | undefined;
