import { Check, Copy, type LucideIcon } from "lucide-preact";
import type { ButtonHTMLAttributes, VNode } from "preact";
import { useState } from "preact/hooks";
import { attempt } from "./toasts.tsx";

const CONFIRMED_MS = 1500;

interface ButtonProps extends Omit<ButtonHTMLAttributes<HTMLButtonElement>, "icon"> {
  look?: "primary" | "plain" | "quiet" | "danger";
  icon?: LucideIcon;
}

export function Button({ look = "plain", icon: Icon, children, class: more = "", ...rest }: ButtonProps): VNode {
  return (
    <button type="button" class={`button ${look} ${more}`} {...rest}>
      {Icon && <Icon size={16} aria-hidden="true" />}
      {children}
    </button>
  );
}

export function IconButton({ label, ...rest }: ButtonProps & { label: string; icon: LucideIcon }): VNode {
  return <Button look="quiet" aria-label={label} title={label} {...rest} class={`icon ${rest.class ?? ""}`} />;
}

export function CopyButton({ text, label }: { text: string; label: string }): VNode {
  const [isCopied, setCopied] = useState(false);
  const copy = attempt(async () => {
    if (!isSecureContext) throw new Error("A browser lets a page copy only over https. Select the text instead.");
    await navigator.clipboard.writeText(text);
    setCopied(true);
    setTimeout(() => setCopied(false), CONFIRMED_MS);
  });
  return <IconButton icon={isCopied ? Check : Copy} label={isCopied ? "Copied" : label} onClick={copy} />;
}
