// PDF.js makes a DOMMatrix as it loads, and uses it only to draw.
Object.assign(globalThis, { DOMMatrix: class {} });
