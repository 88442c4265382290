// An answer's Markdown, as the tree that the adapters make of it.
import { isOwnAddress } from "../../../core/text/links.ts";

export interface MarkdownNode {
  type: string;
  value?: string;
  alt?: string;
  url?: string;
  start?: number | null;
  ordered?: boolean | null;
  checked?: boolean | null;
  identifier?: string;
  children?: MarkdownNode[];
}

const STARS: Record<string, string> = { emphasis: "*", strong: "**" };

/** The stars of 2*3*4 and 2**3**4 are not formatting. */
function withProducts(children: MarkdownNode[]): MarkdownNode[] {
  return children.flatMap((node, index) => {
    const [before, after] = [children[index - 1]?.value ?? "", children[index + 1]?.value ?? ""];
    if (!STARS[node.type] || !/[\w)]$/.test(before) || !/^[\w(]/.test(after)) return node;
    const stars = { type: "text", value: STARS[node.type] };
    return [stars, ...(node.children ?? []), stars];
  });
}

/** HTML becomes text. So does an image become a link: a platform fetches an image, and with it whatever its address holds. */
export function inert(node: MarkdownNode, textOf: (text: string) => MarkdownNode): MarkdownNode {
  const { type, value = "", alt, url, children } = node;
  if (type === "text" || type === "html") return textOf(value);
  if (type.startsWith("image"))
    return { ...node, type: type.replace("image", "link"), children: [textOf(alt || url || "image")] };
  return { ...node, ...(children && { children: withProducts(children).map((child) => inert(child, textOf)) }) };
}

/** What a platform without Markdown puts on both sides of each kind of text. */
export type Marks = Partial<Record<"strong" | "emphasis" | "delete" | "inlineCode" | "code", string>>;

/** For a platform that has few marks or none, and no way to escape one. */
export function markedText(node: MarkdownNode, marks: Marks): string {
  const { type, value = "", url = "", children = [] } = node;
  const each = (own = marks): string[] => children.map((child) => markedText(child, own));
  const within = (mark = "", text = each().join("")): string => mark + text + mark;
  switch (type) {
    case "root":
    case "footnoteDefinition":
      return (node.identifier ? `[${node.identifier}] ` : "") + each().filter(Boolean).join("\n\n");
    case "heading":
      return within(marks.strong, each({ ...marks, strong: "" }).join(""));
    case "strong":
    case "emphasis":
      return within(marks[type]);
    case "delete":
      // Without a mark, an old price would read as a current one.
      return marks.delete ? within(marks.delete) : `[struck out: ${within()}]`;
    case "inlineCode":
    case "code":
      return within(marks[type], value);
    case "link": {
      const label = within();
      return !label || isOwnAddress(label, url) ? label || url : `${label} (${url})`;
    }
    case "linkReference":
    case "footnoteReference":
      return `${within()}[${node.identifier}]`;
    case "definition":
      return `[${node.identifier}] ${url}`;
    case "blockquote":
      return each().join("\n\n").replace(/^/gm, "> ");
    case "list":
      return each()
        .map(
          (item, index) => `${node.ordered ? `${(node.start ?? 1) + index}.` : "-"} ${item.replaceAll("\n", "\n  ")}`,
        )
        .join("\n");
    case "listItem":
      return (typeof node.checked === "boolean" ? `[${node.checked ? "x" : " "}] ` : "") + each().join("\n");
    case "table":
      return each().join("\n");
    case "tableRow":
      return each().join(" | ");
    case "break":
      return "\n";
    case "thematicBreak":
      return "---";
    default:
      return value + within();
  }
}
