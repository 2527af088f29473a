import { Link } from "wouter";
import type { RunSummary } from "../api/runs";
import { runsPage } from "../navigation/routes";

/** Each leads to the runs that have it too. */
export function Tags({ of: { tags } }: { of: RunSummary }) {
  const all = Object.entries(tags);
  if (!all.length) return null;
  return (
    <p className="tags row wrap">
      {all.map(([name, value]) => (
        <Link key={name} className="badge" data-tone="neutral" href={runsPage({ tag: `${name}:${value}` })}>
          <span className="truncate">
            {name}: <strong>{value}</strong>
          </span>
        </Link>
      ))}
    </p>
  );
}
