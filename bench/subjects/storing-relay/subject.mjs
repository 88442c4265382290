import { readFileSync } from "node:fs";
import relay from "../relay/subject.mjs";

export default {
  ...relay,
  name: "storing-relay",
  label: "Storing relay",
  keeps: "every step",
  env: { STORE: "./store.mjs" },
  files: (tools) => ({
    ...relay.files(tools),
    "store.mjs": readFileSync(new URL("./store.mjs", import.meta.url), "utf8"),
  }),
};
