import type { ComponentType, VNode } from "preact";
import { useLoaded } from "../state/loading.ts";
import { WhenLoaded } from "./page.tsx";

/** A component whose code is fetched when it is first shown. With `null`, nothing is shown meanwhile. */
export function lazy<Props extends object>(
  load: () => Promise<ComponentType<Props>>,
  meanwhile?: null,
): (props: Props) => VNode | null {
  let Known: ComponentType<Props> | undefined;
  return (props) => {
    const loaded = useLoaded(async () => (Known ??= await load()), []);
    if (!Known && meanwhile === null) return null;
    // A browser remembers a failed import, and a new release has other files, so only a fresh page can try again.
    const reload = async (): Promise<void> => location.reload();
    return <WhenLoaded of={{ ...loaded, value: Known, reload }}>{(Component) => <Component {...props} />}</WhenLoaded>;
  };
}
