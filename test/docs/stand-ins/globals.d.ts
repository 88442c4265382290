// What samples use without showing where it comes from. A name that agentfold exports has to be imported instead.
declare const agent: import("agentfold").Agent;
declare const currentUser: { accessToken: string } | undefined;
declare const database: { findOrder(id: string): Promise<object> };
declare const orders: { id: string }[];
declare const pool: import("pg").Pool;
declare const secret: string;
declare const signIn: import("hono").MiddlewareHandler & import("express").RequestHandler;
declare const token: string;
declare const userOf: typeof import("./lib/session.ts").userOf;

interface Shop {
  stockOf(item: string): Promise<number>;
}

interface Window {
  agentfoldToken?: () => Promise<string | undefined>;
}

declare namespace Express {
  interface Request {
    user?: import("agentfold").AppUser;
  }
}
