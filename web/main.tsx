import { render } from "preact";
import { loadMenu } from "./components/menu.tsx";
import { App } from "./shell/app.tsx";
import { applyColors } from "./state/colors.ts";
import { appearance, root } from "./state/page.ts";
import "./state/theme.ts";

applyColors(document.documentElement, appearance.colors);
render(<App />, root);

// Signing out is in a menu, and has to work once the server is gone. The menu's code is too large for the first load.
for (const type of ["pointerdown", "keydown"]) addEventListener(type, () => loadMenu().catch(() => {}), { once: true });
