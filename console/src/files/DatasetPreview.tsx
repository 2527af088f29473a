import { keepPreviousData, useQuery } from "@tanstack/react-query";
import { ChevronLeft, ChevronRight } from "lucide-react";
import { useState } from "react";
import { rowsOf } from "../api/files";
import { display } from "../json/print";
import { isObject, type Json, type JsonArray } from "../json/value";
import { IconButton } from "../ui/Button";
import { count } from "../ui/format";
import { Loaded } from "../ui/states";
import type { FoundDataset } from "./found";

const PAGE_ROWS = 50;
const MOST_COLUMNS = 100;
const CELL_CHARS = 300;

function Rows({ rows, first }: { rows: JsonArray; first: number }) {
  const names = rows.every(isObject) ? [...new Set(rows.flatMap((row) => [...row.keys()]))] : undefined;
  const columns = names?.slice(0, MOST_COLUMNS) ?? ["Value"];
  const cell = (value: Json | undefined) => (value === undefined ? "" : display(value).slice(0, CELL_CHARS));
  return (
    // oxlint-disable-next-line jsx-a11y/no-noninteractive-tabindex -- the keyboard must be able to scroll it
    <div className="rows" role="region" aria-label="Rows" tabIndex={0}>
      <table>
        <thead>
          <tr>
            {["Row", ...columns].map((name, index) => (
              <th key={index}>{name}</th>
            ))}
          </tr>
        </thead>
        <tbody>
          {rows.map((row, index) => (
            <tr key={index}>
              <td className="muted">{count(first + index + 1)}</td>
              {columns.map((name) => (
                <td key={name}>{cell(names && isObject(row) ? row.get(name) : row)}</td>
              ))}
            </tr>
          ))}
        </tbody>
      </table>
    </div>
  );
}

export function DatasetPreview({ dataset }: { dataset: FoundDataset }) {
  // A page of large rows ends early, so the way back is remembered.
  const [starts, setStarts] = useState([0]);
  const start = starts.at(-1)!;
  const query = useQuery({
    queryKey: ["rows", dataset.id, dataset.offset, dataset.count, start],
    queryFn: async () => ({ start, rows: await rowsOf(dataset, start, PAGE_ROWS) }),
    placeholderData: keepPreviousData,
    staleTime: Infinity,
    refetchInterval: false,
  });
  if (!dataset.count) return <p className="muted">It has no rows.</p>;
  return (
    <Loaded query={query}>
      {({ start: first, rows }) => (
        <>
          <Rows rows={rows} first={first} />
          <div className="row">
            <span className="grow muted small">
              Rows {count(first + 1)} to {count(first + rows.length)} of {count(dataset.count)}
            </span>
            <IconButton
              icon={ChevronLeft}
              label="Earlier rows"
              disabled={!first && "These are the first rows."}
              onClick={() => setStarts(starts.filter((each) => each < first))}
            />
            <IconButton
              icon={ChevronRight}
              label="Later rows"
              disabled={first + rows.length >= dataset.count && "These are the last rows."}
              onClick={() => setStarts([...starts.filter((each) => each <= first), first + rows.length])}
            />
          </div>
        </>
      )}
    </Loaded>
  );
}
