import { CircleAlert, LoaderCircle, type LucideIcon } from "lucide-preact";
import type { ComponentChildren, VNode } from "preact";
import type { Loaded } from "../state/loading.ts";
import { describeProblem } from "../state/requests.ts";
import { Button } from "./button.tsx";

interface PageProps {
  title: string;
  lead?: string;
  isWide?: boolean;
  children: ComponentChildren;
}

export function Column({ class: look = "", children }: { class?: string; children: ComponentChildren }): VNode {
  return (
    // biome-ignore lint/a11y/noNoninteractiveTabindex: it may hold nothing else by which a keyboard could scroll it
    <div class="page" tabIndex={0}>
      <div class={`column ${look}`}>{children}</div>
    </div>
  );
}

export function Page({ title, lead, isWide, children }: PageProps): VNode {
  return (
    <Column class={isWide ? "wide" : ""}>
      <header>
        <h1>{title}</h1>
        {lead && <p class="muted">{lead}</p>}
      </header>
      {children}
    </Column>
  );
}

export function Empty({
  icon: Icon,
  title,
  children,
}: {
  icon: LucideIcon;
  title: string;
  children?: ComponentChildren;
}): VNode {
  return (
    <div class="empty">
      <span class="badge">
        <Icon size={20} aria-hidden="true" />
      </span>
      <h2>{title}</h2>
      {children}
    </div>
  );
}

export function Problem({ text, children }: { text?: string; children?: ComponentChildren }): VNode | null {
  if (!text) return null;
  return (
    <div class="problem" role="alert">
      <CircleAlert size={16} aria-hidden="true" />
      <p>{text}</p>
      {children}
    </div>
  );
}

export const Spinner = (): VNode => <LoaderCircle class="spinner" size={16} aria-hidden="true" />;

export const Loading = (): VNode => (
  <div class="loading" role="status" aria-label="Loading">
    <Spinner />
  </div>
);

/** What was loaded, or a spinner, or the failure with a way to try again. */
export function WhenLoaded<Value>({
  of,
  children,
}: {
  of: Loaded<Value>;
  children(value: Value): ComponentChildren;
}): VNode {
  if (of.value !== undefined) return <>{children(of.value)}</>;
  if (!of.error) return <Loading />;
  return (
    <Empty icon={CircleAlert} title="This could not be loaded">
      <p role="alert">{describeProblem(of.error)}</p>
      <Button onClick={of.reload}>Try again</Button>
    </Empty>
  );
}

/** Says why what is shown is out of date, which `WhenLoaded` does not. */
export const ReloadProblem = ({ of: { value, error } }: { of: Loaded<unknown> }): VNode => (
  <Problem text={value && error ? describeProblem(error) : undefined} />
);
