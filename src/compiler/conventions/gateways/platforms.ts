/** The settings of each built-in platform. All are text. */
export interface PlatformSettings {
  /** What the project has to install. */
  packages: string[];
  /** Each with the variable that it is read from unless the file says otherwise. */
  variables: Record<string, string>;
  /** Have to be in the file. */
  required?: string[];
  optional: string[];
}

export const PLATFORMS: Record<string, PlatformSettings> = {
  webhook: { packages: [], variables: { secret: "WEBHOOK_SECRET" }, optional: ["replyUrl"] },
};
