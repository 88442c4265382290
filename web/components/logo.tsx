import type { VNode } from "preact";

/** The project's logo, or the title's first letter. */
export function Logo({ title, logoUrl }: { title: string; logoUrl?: string }): VNode {
  if (logoUrl) return <img class="logo" src={logoUrl} alt="" />;
  return (
    <span class="logo letter" aria-hidden="true">
      {[...title][0]?.toUpperCase()}
    </span>
  );
}
