/** `crypto.randomUUID` exists only over https. */
export const newKey = (): string => crypto.getRandomValues(new Uint32Array(4)).join("-");
