export const UNREAD_OBJECT = "An embedded object is not read. Save it as a file of its own.";
export const UNREAD_PICTURE = "Any text in a large picture is not read. If it is a scan, run OCR on it.";
export const TRACKED_CHANGES = "It has tracked changes, and is read as if they had all been accepted.";
