// A password may hold a "$", so only what is sure to be a reference is filled in.
const REFERENCE = /\\\$\{|\$\{(\w+)(?::-([^{}]*))?\}|\$([A-Za-z_]\w*)/g;
const IN_SINGLE_QUOTES = /^[ \t]*(?:export[ \t]+)?([\w.-]+)[ \t]*[=:][ \t]*(')?/gm;

/** The values of a `.env` file, whose `text` they were parsed from, with `${OTHER}` filled in. `real` comes first. */
export function withReferences(
  values: Record<string, string>,
  text: string,
  real: Record<string, string | undefined>,
): Record<string, string> {
  const isLiteral = new Map([...text.matchAll(IN_SINGLE_QUOTES)].map(([, name, quote]) => [name, !!quote]));
  const done = new Map<string, string | undefined>();
  function filled(name: string): string | undefined {
    if (done.has(name) || !Object.hasOwn(values, name)) return done.get(name);
    // So that a value that leads back to itself stays as it is written.
    done.set(name, undefined);
    const written = values[name] as string;
    const fill = (whole: string, braced?: string, fallback?: string, bare?: string): string => {
      const other = braced ?? (bare && Object.hasOwn(values, bare) ? bare : undefined);
      if (!other) return whole.replace(/^\\/, "");
      const value = (Object.hasOwn(real, other) ? real[other] : undefined) ?? filled(other);
      return value || (fallback ?? value ?? whole);
    };
    done.set(name, isLiteral.get(name) ? written : written.replace(REFERENCE, fill));
    return done.get(name);
  }
  return Object.fromEntries(Object.keys(values).map((name) => [name, filled(name) as string]));
}
