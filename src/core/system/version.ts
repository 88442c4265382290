// The package's build replaces this name.
declare const AGENTFOLD_VERSION: string;

export const VERSION: string = AGENTFOLD_VERSION;
