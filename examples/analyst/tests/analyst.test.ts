import assert from "node:assert/strict";
import { test } from "node:test";
import { call, testAgent } from "agentfold/testing";

const python = (code: string) =>
  call("run_command", { command: `PYTHONPATH=/skills/tables python3 - <<'END'\nfrom tables import *\n${code}\nEND` });

const csv = (data: string | Uint8Array) => ({ files: [{ name: "sales.csv", mediaType: "text/csv", data }] });

test("answers from all of 200,000 rows, with a chart and a spreadsheet", async () => {
  const rows = Array.from({ length: 200_000 }, (_, n) => `${n},${n % 4 ? "South" : "North"},2.5\n`);
  await using agent = await testAgent({
    model: [
      call("run_skill_script", { name: "tables", path: "describe.py", args: ["sales.csv"] }),
      python(`totals = load("sales.csv").groupby("region")[["amount"]].sum()
save_chart(totals.plot.barh(), "regions.png")
save_sheets({"Regions": totals}, "regions.xlsx")
print(load("outputs/regions.xlsx").values.tolist())`),
      "The South sells three times as much.",
    ],
  });
  const turn = await agent.send("Which region sells most?", csv(`order,region,amount\n${rows.join("")}`));
  turn.assertCalled("run_skill_script", {}, { result: { stdout: /^200000 rows/ } });
  turn.assertCalled("run_command", {}, { result: { stdout: "[['North', 125000], ['South', 375000]]\n" } });
  assert.deepEqual(
    turn.files.map(({ name, mediaType }) => `${name} ${mediaType}`),
    ["regions.png image/png", "regions.xlsx application/vnd.openxmlformats-officedocument.spreadsheetml.sheet"],
  );
});

test("text stays as it was, from a German Excel's CSV file to the spreadsheet", async () => {
  const upload = Buffer.from("code;country;name;amount\r\n00123;NA;Müller;1,5\r\n\r\n7;DE;=1+1;2,25\r\n", "latin1");
  const copy = python(`save_sheets({"Copy": load("sales.csv", decimal=",")}, "copy.xlsx")
print(load("outputs/copy.xlsx").values.tolist())`);
  await using agent = await testAgent({ model: [copy, "Here it is."] });
  const turn = await agent.send("Make this a spreadsheet.", csv(upload));
  const stdout = "[['00123', 'NA', 'Müller', 1.5], ['7', 'DE', '=1+1', 2.25]]\n";
  turn.assertCalled("run_command", {}, { result: { stdout } });
});
