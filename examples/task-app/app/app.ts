import { fileURLToPath } from "node:url";
import { serveStatic } from "@hono/node-server/serve-static";
import type { Agent } from "agentfold";
import { type Context, Hono } from "hono";
import { bodyLimit } from "hono/body-limit";
import { deleteCookie, getCookie, setCookie } from "hono/cookie";
import { csrf } from "hono/csrf";
import { SIGN_IN_SECONDS } from "./accounts.ts";
import type { Services } from "./services.ts";

const COOKIE = "sign-in";
const PUBLIC = fileURLToPath(new URL("../public", import.meta.url));

export function createApp({ accounts, tasks }: Services, agent: Pick<Agent, "handler">) {
  const accountOf = (c: Context) => accounts.signedIn(getCookie(c, COOKIE) ?? "");
  const app = new Hono();

  // All that the agent needs: its routes under /agent, and who is calling.
  const handler = agent.handler({
    basePath: "/agent",
    authenticate(_request, c: Context) {
      const id = accountOf(c);
      return id ? { id } : null;
    },
  });
  app.all("/agent/*", (c) => handler(c.req.raw, c));
  app.get("/agentfold-client.js", serveStatic({ path: fileURLToPath(import.meta.resolve("agentfold/client")) }));

  app.use(csrf(), bodyLimit({ maxSize: 4096 }));
  app.post("/sign-in", async (c) => {
    const { account, password, isNew } = await c.req.parseBody();
    if (typeof account !== "string" || !account || typeof password !== "string" || password.length < 8)
      return c.text("Give an account, and a password of at least 8 characters.", 400);
    if (isNew && !(await accounts.create(account, password))) return c.text("That name is taken.", 409);
    const cookie = await accounts.signIn(account, password);
    if (!cookie) return c.text("The account or the password is wrong.", 401);
    const secure = process.env.NODE_ENV === "production";
    setCookie(c, COOKIE, cookie, { httpOnly: true, sameSite: "Lax", secure, maxAge: SIGN_IN_SECONDS });
    return c.redirect("/", 303);
  });
  app.post("/sign-out", (c) => {
    accounts.signOut(deleteCookie(c, COOKIE) ?? "");
    return c.redirect("/", 303);
  });
  app.get("/tasks", (c) => {
    const account = accountOf(c);
    return account ? c.json(tasks.list(account)) : c.text("Sign in first.", 401);
  });
  app.get("/", (c, next) => serveStatic({ path: `${PUBLIC}/${accountOf(c) ? "tasks" : "sign-in"}.html` })(c, next));
  app.get("*", serveStatic({ root: PUBLIC }));
  return app;
}
