/**
 * Code for the URL of `place`, which is code too, relative to the generated module.
 * The bundler of a host app would take the plain `new URL(place, import.meta.url)` for a file to copy.
 */
export const besideModule = (place: string): string => `Reflect.construct(URL, [${place}, import.meta.url])`;
