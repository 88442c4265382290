export function keepWarm(): void {}
