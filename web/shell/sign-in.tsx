import type { VNode } from "preact";
import { useEffect, useState } from "preact/hooks";
import { Button } from "../components/button.tsx";
import { Field } from "../components/field.tsx";
import { Logo } from "../components/logo.tsx";
import { Problem } from "../components/page.tsx";
import { useOnChange } from "../state/changes.ts";
import { farewell, identify, needsSignIn, notice, signIn, signInWithProvider } from "../state/connection.ts";
import { appearance } from "../state/page.ts";
import { statusOf, useAction } from "../state/requests.ts";

const FAILURES = new Map([
  ["expired", "The sign-in took too long, or began in another browser. Try again."],
  ["refused", "The sign-in was cancelled, or your account has no access."],
  ["failed", "The sign-in failed. Try again; if it keeps failing, the server’s log has the cause."],
]);

const failure = FAILURES.get(new URLSearchParams(location.search).get("sign-in") ?? "");
if (failure) history.replaceState(null, "", location.pathname + location.hash);

async function withToken(token: string): Promise<void> {
  const refused = new Error("This token is unknown, has expired or was revoked.");
  // A header can hold nothing else.
  if (!/^[ -~]+$/.test(token)) throw refused;
  await signIn(token).catch((error: unknown) => {
    throw statusOf(error) === 401 ? refused : error;
  });
  if (needsSignIn.value) throw new Error("The browser did not keep the sign-in. Allow cookies for this site.");
}

export function SignIn({
  title,
  logoUrl,
  hasExpired,
}: {
  title: string;
  logoUrl?: string;
  hasExpired?: boolean;
}): VNode {
  const [method, setMethod] = useState(appearance.signIn);
  const action = useAction();
  useOnChange(notice);
  useEffect(() => () => void (farewell.value = undefined), []);
  const leads = {
    token: "Enter the access token that you were given.",
    oidc: "Use your organisation’s account.",
    host: "Sign in to the site that this page belongs to, then come back.",
  };
  return (
    <form
      class="sign-in stack"
      onSubmit={(event) => {
        event.preventDefault();
        const token = `${new FormData(event.currentTarget).get("token")}`.trim();
        void action.run({ token: () => withToken(token), oidc: signInWithProvider, host: identify }[method]);
      }}
    >
      <Logo title={title} logoUrl={logoUrl} />
      <header>
        <h1>{hasExpired ? "Your sign-in has expired" : `Sign in to ${title}`}</h1>
        <p class="muted">
          {leads[method]} {hasExpired && "What you typed is kept."}
        </p>
      </header>
      {farewell.value && <p role="status">{farewell.value}</p>}
      {method === "token" && (
        <Field label="Access token">
          {(attributes) => (
            <input {...attributes} name="token" type="password" autocomplete="current-password" required />
          )}
        </Field>
      )}
      <Problem text={action.problem ?? (hasExpired ? undefined : failure)} />
      <Button type="submit" look="primary" aria-busy={action.isBusy}>
        {{ token: "Sign in", oidc: "Continue with single sign-on", host: "I have signed in" }[method]}
      </Button>
      {appearance.signIn === "oidc" && (
        <Button look="quiet" onClick={() => setMethod(method === "oidc" ? "token" : "oidc")}>
          {method === "oidc" ? "Use an access token" : "Use single sign-on"}
        </Button>
      )}
    </form>
  );
}
