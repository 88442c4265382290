import type { Symbol as TypeSymbol } from "typescript/sync";

/** Where SDKs declare the options that say where a request goes and as whom. A model must not choose those. */
const TRANSPORT_FILE = /\/@octokit\/types\/dist-types\/RequestParameters\.d\.ts$/;
const GOOGLE_FILE = /\/(@googleapis\/[^/]+|googleapis)\/build\//;
const STRIPE_FILE = /\/stripe\/\w+\/lib\.d\.ts$/;
const STRIPE_OPTION = /^(apiKey|authenticator|host|headers|additionalHeaders)$/;

export function isTransportOption(property: TypeSymbol): boolean {
  const { name, declarations } = property;
  if (STRIPE_OPTION.test(name) && declarations.some(({ path }) => STRIPE_FILE.test(path))) return true;
  if (declarations.length && declarations.every(({ path }) => TRANSPORT_FILE.test(path))) return true;
  const handle = declarations.find(({ path }) => GOOGLE_FILE.test(path));
  return Reflect.get(handle?.resolve()?.parent ?? {}, "name")?.text === "StandardParameters";
}
