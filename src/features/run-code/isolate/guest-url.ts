// The isolate's own URL extension needs a newer WebAssembly than Node 20 has. This one is evaluated on first use.
import URL from "core-js-pure/stable/url";
import URLSearchParams from "core-js-pure/stable/url-search-params";

Object.assign(globalThis, { URL, URLSearchParams });
