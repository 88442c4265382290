export const description = "Show what is in stock";

export default (item: string) => `3 of ${item} left`;
