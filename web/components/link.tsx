import type { ComponentChildren, VNode } from "preact";

/** A link to an address from a model or a tool. Any but a web or mail address is only its text. */
export function OutsideLink({
  href = "",
  class: look,
  children,
}: {
  href?: string;
  class?: string;
  children: ComponentChildren;
}): VNode {
  if (!/^(https?:\/\/|mailto:)/i.test(href)) return <>{children}</>;
  return (
    <a href={href} class={look} title={href} target="_blank" rel="noopener noreferrer">
      {children}
    </a>
  );
}
