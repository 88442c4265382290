import type { RootContent } from "hast";
import { common, createLowlight } from "lowlight";
import { type ComponentChild, h } from "preact";

const lowlight = createLowlight(common);

function toElement(node: RootContent): ComponentChild {
  if (node.type !== "element") return node.type === "text" ? node.value : null;
  return h("span", { class: (node.properties.className as string[]).join(" ") }, ...node.children.map(toElement));
}

export const highlight = (language: string, text: string): ComponentChild =>
  lowlight.registered(language) ? lowlight.highlight(language, text).children.map(toElement) : text;
