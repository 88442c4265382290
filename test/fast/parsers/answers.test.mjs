import { expect, test } from "vitest";
import { blocksOf } from "../../../web/markdown/blocks.ts";

function outline({ type, tag, nesting, content, children }) {
  if (children) return children.map(outline).join("");
  if (type.endsWith("maths")) return `<${type} ${content.trim()}>`;
  if (tag === "p") return "";
  return tag ? `<${nesting < 0 ? "/" : ""}${tag}>${content}` : content;
}
const read = (text) =>
  blocksOf(text)
    .flatMap(({ tokens }) => tokens.map(outline))
    .join("");

test.each([
  "It costs $5 and then $10.",
  "From $5-$10, or $5/$6, or $1,200.50 ($)",
  "US$5 or 5$, and $5, or 10$",
  "Rated $$ or $$$, not $$$$",
  "Set $HOME/$USER and $PATH:$HOME",
  "价格是$5，折扣后$。",
  "2*3*4 = 24",
  "a*b + c*d and (1+2)*(3+4)*5",
  "2**3 + 4**5, x**2 + y**2",
  "每箱3*4个，共5*6个",
  "<b>bold</b> <br onload=x>",
])("%s stays as it is", (text) => expect(read(text)).toBe(text));

test.each([
  ["$E = mc^2$", "<maths E = mc^2>"],
  ["Pay $5 if $x$ is $2a + b$.", "Pay $5 if <maths x> is <maths 2a + b>."],
  ["**$5** or **$6**", "<strong>$5</strong> or <strong>$6</strong>"],
  ["\\(a_1 * b_1 * c\\)", "<maths a_1 * b_1 * c>"],
  ["So \\[x = 1\\] holds \\[1\\]", "So <display_maths x = 1> holds [1]"],
  ["$$\\frac{a}{b}$$", "<display_maths \\frac{a}{b}>"],
  ["Then:\n$$\na\n=\n- b\n$$\nDone", "Then:<display_maths a\n=\n- b>Done"],
  ["\\[\r\nx \\\\[2pt] y\r\n\\]", "<display_maths x \\\\[2pt] y>"],
  ["面积是$x^2$。", "面积是<maths x^2>。"],
  ["`$x$` and \\$y$", "<code>$x$ and $y$"],
  ["**注意：**请", "<strong>注意：</strong>请"],
  ["这是**“重点”**和**「次要」**。", "这是<strong>“重点”</strong>和<strong>「次要」</strong>。"],
  ["*a* and **b**c", "<em>a</em> and <strong>b</strong>c"],
  ["a<br>b<BR />c `<br>`", "a<br>b<br>c <code><br>"],
])("%j is read as %j", (text, expected) => expect(read(text)).toBe(expected));
