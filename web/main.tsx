import { render } from "preact";
import { App } from "./shell/app.tsx";
import { appearance, root } from "./state/page.ts";
import { applyColors } from "./state/theme.ts";

applyColors(document.documentElement, appearance.colors);
render(<App />, root);
