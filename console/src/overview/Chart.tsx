import { useState } from "react";
import { Link } from "wouter";
import type { Tone } from "../ui/Badge";
import { weekTime } from "../ui/format";

export interface Series {
  label: string;
  tone: Tone;
}
export interface Slot {
  atMs: number;
  values: number[] | undefined;
  href: string;
}

interface Props {
  label: string;
  series: Series[];
  slots: Slot[];
  /** Otherwise the series overlap, with the first in front. */
  stacked?: boolean;
  format: (value: number) => string;
}

function roundUp(value: number): number {
  const power = 10 ** Math.floor(Math.log10(Math.max(value, 1)));
  return power * [2, 4, 6, 8, 10].find((step) => step * power >= value)!;
}

/** Bars over time, each a link. The legend reads out the bar under the pointer. */
export function Chart({ label, series, slots, stacked, format }: Props) {
  const [hoveredMs, setHoveredMs] = useState<number>();
  const hovered = slots.find(({ atMs }) => atMs === hoveredMs);
  const tops = (values: number[] = []) =>
    values.map((value, index) => (stacked ? values.slice(0, index + 1).reduce((a, b) => a + b) : value));
  const most = roundUp(Math.max(0, ...slots.flatMap(({ values }) => tops(values))));
  const bar = ({ atMs, values, href }: Slot) =>
    values && (
      <Link
        href={href}
        aria-label={`${weekTime(atMs)}: ${values.map((value, index) => `${series[index]!.label} ${format(value)}`).join(", ")}`}
        onFocus={() => setHoveredMs(atMs)}
      >
        {tops(values)
          .map(
            (top, index) =>
              (values[index]! > 0 || !stacked) && (
                <span key={index} data-tone={series[index]!.tone} style={{ height: `${(100 * top) / most}%` }} />
              ),
          )
          .toReversed()}
      </Link>
    );
  return (
    <figure className="chart small muted" aria-label={label}>
      <figcaption className="row">
        {series.map(({ label, tone }, index) => (
          <span key={label} className="legend" data-tone={tone}>
            {label} {hovered?.values && <strong>{format(hovered.values[index]!)}</strong>}
          </span>
        ))}
        <span className="grow" />
        {hovered && weekTime(hovered.atMs)}
      </figcaption>
      <div className="chart-scale">
        <span>{format(most)}</span>
        <span>{format(most / 2)}</span>
        <span>0</span>
      </div>
      <div className="chart-bars" onPointerLeave={() => setHoveredMs(undefined)}>
        {slots.map((slot) => (
          <div key={slot.atMs} onPointerEnter={() => setHoveredMs(slot.atMs)}>
            {bar(slot)}
          </div>
        ))}
      </div>
      <div className="chart-times">
        <span>{weekTime(slots[0]!.atMs)}</span>
        <span>Now</span>
      </div>
    </figure>
  );
}
