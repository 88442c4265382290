/** `reader/thread.ts` with all that it imports, so that no app or host has a file to find. */
declare const AGENTFOLD_READER_THREAD: string;

// The build makes one file of this module, which the command line and the runtime share.
export const READER_PROGRAM: string = AGENTFOLD_READER_THREAD;
