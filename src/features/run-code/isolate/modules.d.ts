// The build bundles each of these as base64.
declare module "quickjs-wasi/*" {
  const base64: string;
  export default base64;
}

declare module "core-js-pure/*" {
  const polyfill: unknown;
  export default polyfill;
}
