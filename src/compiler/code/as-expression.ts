/** JSON as an expression. A literal would be slower to load, and would treat a key `__proto__` as special. */
export const asExpression = (value: unknown): string => `JSON.parse(${JSON.stringify(JSON.stringify(value))})`;
