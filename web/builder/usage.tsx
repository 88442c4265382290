import { type Figures, figures, type Stats } from "agentfold/client";
import { ChartColumn } from "lucide-preact";
import type { VNode } from "preact";
import { useState } from "preact/hooks";
import { Choices } from "../components/choices.tsx";
import { Empty, Page, ReloadProblem, WhenLoaded } from "../components/page.tsx";
import { useAgent } from "../state/agent.ts";
import { useLoaded } from "../state/loading.ts";
import { Chart, type Line } from "./chart.tsx";
import { Scrolling, Tiles, unpricedNote } from "./parts.tsx";
import { isOneUser, linkToRuns } from "./run-filter.tsx";

const { columnsFor, formatCost, formatCount, formatErrorRate, formatOwner, formatShare, formatTime } = figures;

const PERIODS: [string, string][] = [
  ["24h", "24 hours"],
  ["7d", "7 days"],
  ["30d", "30 days"],
  ["90d", "90 days"],
];
const GROUPS = { models: ["Model", "Calls"], tools: ["Tool", "Calls"], users: ["User", "Runs"] } as const;

function Overview({ stats }: { stats: Stats }): VNode {
  const {
    total,
    series,
    feedback: { up, down },
  } = stats;
  const { cacheReadTokens: cached = 0, inputTokens } = total;
  const line = (name: string, color: string, pick: (each: Figures) => number | null): Line => ({
    name,
    color,
    values: series.map(pick),
  });
  return (
    <>
      <Tiles
        of={[
          ["Runs", formatCount(total.count)],
          ["Error rate", formatErrorRate(total), `${formatCount(total.errors)} failed`],
          ["Median time", formatTime(total.p50), `95% within ${formatTime(total.p95)}`],
          ["Cost", formatCost(total), unpricedNote(total.unpriced) || "Estimated"],
          ["From the cache", formatShare(cached, inputTokens), `of ${formatCount(inputTokens)} tokens in`],
          [
            "Rated good",
            formatShare(up, up + down),
            up + down ? (
              <>
                {formatCount(up)} good, <a href={linkToRuns({ feedback: "down" })}>{formatCount(down)} bad</a>
              </>
            ) : (
              "No feedback"
            ),
          ],
        ]}
      />
      <div class="charts">
        <Chart
          title="Runs"
          stats={stats}
          hasBars
          format={formatCount}
          lines={[
            line("Did not fail", "--series-0", ({ count, errors }) => count - errors),
            line("Failed", "--series-bad", ({ errors }) => errors),
          ]}
        />
        <Chart
          title="Time of a run"
          stats={stats}
          format={formatTime}
          lines={[
            line("Median", "--series-0", ({ p50 }) => p50),
            line("95th percentile", "--series-2", ({ p95 }) => p95),
          ]}
        />
        <Chart
          title="Tokens"
          stats={stats}
          hasBars
          format={formatCount}
          lines={[
            line("In", "--series-0", ({ inputTokens, cacheReadTokens = 0 }) => inputTokens - cacheReadTokens),
            ...(total.cacheReadTokens
              ? [line("In, from the cache", "--series-2", ({ cacheReadTokens = 0 }) => cacheReadTokens)]
              : []),
            line("Out", "--series-1", ({ outputTokens }) => outputTokens),
          ]}
        />
        {total.cost === null ? (
          <div class="panel chart no-price">
            <strong>The cost is unknown</strong>
            <p class="muted">
              Give your models a price under <code>prices</code> in Agent.yaml.
            </p>
          </div>
        ) : (
          <Chart
            title="Cost"
            stats={stats}
            hasBars
            isFine
            format={(cost) => formatCost({ cost, unpriced: 0 })}
            lines={[line(total.unpriced ? "Where it is known" : "All models", "--series-0", ({ cost }) => cost)]}
          />
        )}
      </div>
    </>
  );
}

function ByGroup({ stats }: { stats: Stats }): VNode {
  const [group, setGroup] = useState<keyof typeof GROUPS>("models");
  const { rows, series, isCut } = stats[group];
  const [noun, unit] = GROUPS[group];
  const title = `${unit} by ${noun.toLowerCase()}`;
  const columns = columnsFor(rows, group !== "tools");
  const nameOf = (name: string): string =>
    group === "users" ? formatOwner(name, rows.find((row) => row.name === name)?.displayName) : name;
  const filterKey = group === "users" ? "owner" : noun.toLowerCase();
  const lines = series.map(({ name, counts }, index) => ({
    name: nameOf(name),
    color: `--series-${index}`,
    values: counts,
  }));
  return (
    <>
      <Choices<typeof group>
        label="Group by"
        of={[
          ["models", "By model"],
          ["tools", "By tool"],
          ["users", "By user"],
        ]}
        value={group}
        onChange={setGroup}
      />
      {rows.length > 0 && (
        <Chart
          title={rows.length > lines.length ? `${title}, the top ${lines.length}` : title}
          stats={stats}
          lines={lines}
          hasBars
          format={formatCount}
        />
      )}
      <div class="panel">
        {rows.length ? (
          <Scrolling label={title}>
            <table class="figures">
              <thead>
                <tr>
                  {[noun, unit, ...columns.map(([heading]) => heading)].map((heading) => (
                    <th key={heading} scope="col">
                      {heading}
                    </th>
                  ))}
                </tr>
              </thead>
              <tbody>
                {rows.map((row) => (
                  <tr key={row.name}>
                    <th scope="row">
                      {group !== "users" || isOneUser(row.name) ? (
                        <a href={linkToRuns({ [filterKey]: row.name })}>{nameOf(row.name)}</a>
                      ) : (
                        nameOf(row.name)
                      )}
                    </th>
                    <td>{formatCount(row.count)}</td>
                    {columns.map(([heading, format]) => (
                      <td key={heading}>{format(row)}</td>
                    ))}
                  </tr>
                ))}
              </tbody>
            </table>
          </Scrolling>
        ) : (
          <p class="none">No {noun.toLowerCase()} was called in this period.</p>
        )}
      </div>
      {isCut && <p class="muted">These are the {rows.length} busiest.</p>}
    </>
  );
}

export function UsagePage(): VNode {
  const { client } = useAgent();
  const [last, setLast] = useState("7d");
  const loaded = useLoaded(() => client.stats({ last }), [last]);
  return (
    <Page
      title="Usage"
      lead="Runs count once they have ended. Times leave out waiting for people, and days are in UTC."
      isWide
    >
      <div class="stack roomy">
        <Choices label="Period" of={PERIODS} value={last} onChange={setLast} />
        <ReloadProblem of={loaded} />
        <WhenLoaded of={loaded}>
          {(stats) =>
            stats.total.count ? (
              <>
                <Overview stats={stats} />
                <ByGroup stats={stats} />
              </>
            ) : (
              <Empty icon={ChartColumn} title="No runs in this period">
                <p>Send the agent a message, and its figures will appear here.</p>
              </Empty>
            )
          }
        </WhenLoaded>
      </div>
    </Page>
  );
}
