const KEPT_MS = 60_000;

/** The type is dropped: a blob has this page's origin, so it must never open as a document. */
export function saveFile(name: string, content: Blob | string): void {
  const href = URL.createObjectURL(new Blob([content], { type: "application/octet-stream" }));
  Object.assign(document.createElement("a"), { href, download: name }).click();
  setTimeout(() => URL.revokeObjectURL(href), KEPT_MS);
}
