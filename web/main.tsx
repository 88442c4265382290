import { render } from "preact";
import { App } from "./shell/app.tsx";
import { applyColors } from "./state/colors.ts";
import { appearance, root } from "./state/page.ts";
import "./state/theme.ts";

applyColors(document.documentElement, appearance.colors);
render(<App />, root);
