import type { VNode } from "preact";
import { useLayoutEffect, useRef, useState } from "preact/hooks";

let temml: typeof import("temml").default | undefined;

interface Props {
  tex: string;
  /** With its delimiters. It is shown until the formula is drawn, and if it cannot be. */
  source: string;
  isDisplayed: boolean;
}

export function Maths({ tex, source, isDisplayed }: Props): VNode {
  const element = useRef<HTMLSpanElement>(null);
  const [library, setLibrary] = useState(temml);
  useLayoutEffect(() => {
    const place = element.current as HTMLSpanElement;
    place.textContent = source;
    if (!library) {
      import("temml").then(
        (loaded) => setLibrary((temml = loaded.default)),
        () => {},
      );
      return;
    }
    try {
      // It builds elements, where `renderToString` would give markup that the security policy refuses.
      library.render(tex, place, { displayMode: isDisplayed, throwOnError: true, maxSize: [20, 200] });
    } catch {
      place.textContent = source;
    }
  }, [library, source]);
  return (
    <span
      ref={element}
      class={isDisplayed ? "maths displayed" : "maths"}
      tabIndex={isDisplayed ? 0 : undefined}
      dir="ltr"
    />
  );
}
