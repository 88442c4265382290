const bare = (address: string): string =>
  address
    .trim()
    .replace(/^(https?:\/\/|mailto:|tel:)?(www\.)?/i, "")
    .replace(/\/$/, "");

/** Whether a link's text is its address, so that nothing is lost by leaving the address out. */
export const isOwnAddress = (text: string, address: string): boolean => bare(text) === bare(address);

export const isWebAddress = (text: string): boolean => /^https?:\/\//i.test(text) && URL.canParse(text);
