import type { Stats } from "agentfold/client";
import type { VNode } from "preact";
import { useEffect, useRef, useState } from "preact/hooks";
import uPlot from "uplot";
import { mediaSignal } from "../state/media.ts";
import { theme } from "../state/theme.ts";

const HEIGHT = 180;
const darkSystem = mediaSignal("(prefers-color-scheme: dark)");

export interface Line {
  name: string;
  /** The name of a CSS variable. */
  color: string;
  values: (number | null)[];
}

interface ChartProps {
  title: string;
  stats: Pick<Stats, "times" | "interval">;
  lines: Line[];
  /** Stacked bars, where the default is lines. */
  hasBars?: boolean;
  format(value: number): string;
  /** For values that have fractions. */
  isFine?: boolean;
}

const WHOLE_STEPS = Array.from({ length: 13 }, (_, power) => [1, 2, 5].map((step) => step * 10 ** power)).flat();

/** Days are UTC days, and hours the reader's own. */
function timeLabel({ times, interval }: ChartProps["stats"], index: number): string {
  const form: Intl.DateTimeFormatOptions =
    interval === "day" ? { month: "short", day: "numeric", timeZone: "UTC" } : { timeStyle: "short", hourCycle: "h23" };
  return times[index] ? new Date(times[index]).toLocaleString("en", form) : "";
}

function draw(
  box: HTMLElement,
  { stats, lines, hasBars, format, isFine }: ChartProps,
  onPoint: (index?: number) => void,
): uPlot {
  // A canvas knows neither variables nor light-dark().
  const resolved = (name: string): string => {
    box.style.color = `var(${name})`;
    return getComputedStyle(box).color;
  };
  const axis = {
    stroke: resolved("--muted"),
    font: `11px ${getComputedStyle(box).fontFamily}`,
    ticks: { show: false },
  };
  const heights = lines.map(({ values }, place) =>
    hasBars
      ? values.map((_, index) => lines.slice(0, place + 1).reduce((sum, line) => sum + (line.values[index] ?? 0), 0))
      : values,
  );
  const series = lines.map(({ color }): uPlot.Series => {
    const stroke = resolved(color);
    return hasBars
      ? { fill: stroke, width: 0, paths: uPlot.paths.bars?.({ size: [0.7, 32] }), points: { show: false } }
      : { stroke, width: 2, points: { show: true, size: stats.times.length > 40 ? 3 : 5, fill: stroke } };
  });
  const options: uPlot.Options = {
    width: box.clientWidth,
    height: HEIGHT,
    padding: [10, 14, 0, 0],
    legend: { show: false },
    cursor: { y: false, drag: { x: false }, points: { show: false } },
    scales: {
      x: { time: false, range: [-0.5, stats.times.length - 0.5] },
      y: { range: (_plot, _least, most) => [0, most * 1.1 || 1] },
    },
    axes: [
      {
        ...axis,
        size: 26,
        space: 64,
        incrs: [1, 2, 3, 4, 7, 14, 30, 60],
        grid: { show: false },
        values: (_, ticks) => ticks.map((tick) => timeLabel(stats, tick)),
      },
      {
        ...axis,
        size: 58,
        space: 36,
        ...(!isFine && { incrs: WHOLE_STEPS }),
        grid: { stroke: resolved("--line"), width: 1 },
        values: (_, ticks) => ticks.map(format),
      },
    ],
    // The tallest is drawn first, and each lower one over it.
    series: [{}, ...series.reverse()],
    hooks: { setCursor: [({ cursor }) => onPoint(cursor.idx ?? undefined)] },
  };
  return new uPlot(options, [stats.times.map((_, index) => index), ...heights.reverse()], box);
}

export function Chart(props: ChartProps): VNode {
  const { title, stats, lines, format } = props;
  const box = useRef<HTMLDivElement>(null);
  const [pointed, setPointed] = useState<number>();
  useEffect(() => {
    const element = box.current as HTMLElement;
    const plot = draw(element, props, setPointed);
    const resizing = new ResizeObserver(() => plot.setSize({ width: element.clientWidth, height: HEIGHT }));
    resizing.observe(element);
    return () => {
      resizing.disconnect();
      plot.destroy();
    };
  }, [stats, title, theme.value, darkSystem.value]);
  const textOf = (value?: number | null): string => (typeof value === "number" ? format(value) : "–");
  return (
    <figure class="panel chart">
      <figcaption>
        {title} <span class="muted">{pointed !== undefined && timeLabel(stats, pointed)}</span>
      </figcaption>
      <div ref={box} class="plot" aria-hidden="true" />
      <ul class="legend" aria-hidden="true">
        {lines.map(({ name, color, values }) => (
          <li key={name} style={{ "--swatch": `var(${color})` }}>
            <span class="name">{name}</span> {pointed !== undefined && <strong>{textOf(values[pointed])}</strong>}
          </li>
        ))}
      </ul>
      <div class="unseen">
        <table>
          <tr>
            <th>Time</th>
            {lines.map(({ name }) => (
              <th key={name}>{name}</th>
            ))}
          </tr>
          {stats.times.map((time, index) => (
            <tr key={time}>
              <td>{timeLabel(stats, index)}</td>
              {lines.map(({ name, values }) => (
                <td key={name}>{textOf(values[index])}</td>
              ))}
            </tr>
          ))}
        </table>
      </div>
    </figure>
  );
}
