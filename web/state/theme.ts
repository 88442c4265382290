import { effect, signal } from "@preact/signals";

export type Theme = "system" | "light" | "dark";

const KEY = "agentfold.theme";

export const theme = signal((localStorage.getItem(KEY) ?? "system") as Theme);

effect(() => {
  document.documentElement.dataset.theme = theme.value;
  localStorage.setItem(KEY, theme.value);
});
