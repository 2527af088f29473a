import { SlidersHorizontal, X } from "lucide-react";
import { useEffect, useEffectEvent, useState } from "react";
import type { Query } from "../api/http";
import { useWorkflows } from "../api/workflows";
import { Button } from "../ui/Button";
import { timeRange } from "../ui/format";
import { SearchInput, Select } from "../ui/inputs";
import { STATUSES } from "../ui/Status";
import { MORE_FILTERS, MoreFilters } from "./MoreFilters";
import { ANY_TIME, PERIODS_MS } from "./periods";

const ERROR_TYPES = [
  "HTTP_ERROR",
  "TEMPLATE_ERROR",
  "SQL_ERROR",
  "MAIL_ERROR",
  "CSV_ERROR",
  "CODE_ERROR",
  "MODEL_ERROR",
  "TIMEOUT",
  "LIMIT_EXCEEDED",
  "OUTCOME_UNKNOWN",
  "EMPTY_INPUT_DATA",
  "EMPTY_RETURN_DATA",
  "UNKNOWN_ERROR",
];

interface Props {
  params: Partial<Record<string, string>>;
  onChange: (changes: Query) => void;
  oneWorkflow: boolean;
  /** Workflows name error types of their own. */
  seenErrorTypes: string[];
}

function PeriodFilter({ params, onChange }: Pick<Props, "params" | "onChange">) {
  const { period, ended, endedSince, endedUntil, since, until } = params;
  if (endedSince || endedUntil || since || until)
    return (
      <Button icon={X} onClick={() => onChange(ANY_TIME)}>
        <span className="truncate">
          {since || until ? `Started ${timeRange(since, until)}` : `Ended ${timeRange(endedSince, endedUntil)}`}
        </span>
      </Button>
    );
  const options = (key: string, verb: string) =>
    [...PERIODS_MS.keys()].map((span) => [`${key} ${span}`, `${verb} in the past ${span}`] as const);
  return (
    <Select
      className="input auto"
      label="Period"
      value={ended ? `ended ${ended}` : period ? `period ${period}` : ""}
      options={[["", "Any time"], ...options("period", "Started"), ...options("ended", "Ended")]}
      onChange={(value) => onChange({ ...ANY_TIME, ...Object.fromEntries([value.split(" ")]) })}
    />
  );
}

const TYPING_PAUSE_MS = 400;

function Search({ text, onSearch }: { text: string; onSearch: (text: string) => void }) {
  const [typed, setTyped] = useState<string>();
  const search = () => {
    if (typed !== undefined && typed.trim() !== text) onSearch(typed.trim());
  };
  const searchLater = useEffectEvent(search);
  useEffect(() => {
    const timer = setTimeout(searchLater, TYPING_PAUSE_MS);
    return () => clearTimeout(timer);
  }, [typed]);
  return (
    <SearchInput
      label="Search by an input's value, a tag or an id"
      maxLength={1000}
      value={typed ?? text}
      onChange={setTyped}
      onKeyDown={({ key }) => key === "Enter" && search()}
      onBlur={() => {
        search();
        setTyped(undefined);
      }}
    />
  );
}

export function RunFilters({ params, onChange, oneWorkflow, seenErrorTypes }: Props) {
  const workflows = useWorkflows().data ?? [];
  const [more, setMore] = useState(false);
  const chips = {
    ...Object.fromEntries(Object.entries(MORE_FILTERS).map(([key, [label]]) => [key, `${label} ${params[key]}`])),
    cause: "One cause of failure",
    excludeDrafts: "No draft runs",
    parent: "Children of one run",
  };
  const filter = (key: string, label: string, any: string, options: (readonly [string, string])[]) => (
    <Select
      className="input auto"
      label={label}
      value={params[key] ?? ""}
      options={[["", any], ...options]}
      onChange={(value) => onChange({ [key]: value })}
    />
  );
  return (
    <div className="filters row wrap">
      <Search text={params.search ?? ""} onSearch={(search) => onChange({ search })} />
      {!oneWorkflow &&
        filter(
          "workflow",
          "Workflow",
          "All workflows",
          workflows.map(({ name }) => [name, name]),
        )}
      {filter(
        "status",
        "Status",
        "Any status",
        Object.entries(STATUSES).map(([status, { label }]) => [status, label]),
      )}
      {filter(
        "errorType",
        "Error type",
        "Any error type",
        [...new Set([...ERROR_TYPES, ...seenErrorTypes])].map((type) => [type, type]),
      )}
      <PeriodFilter params={params} onChange={onChange} />
      <Button icon={SlidersHorizontal} onClick={() => setMore(true)}>
        More filters
      </Button>
      {Object.entries(chips).map(
        ([key, text]) =>
          params[key] && (
            <Button key={key} icon={X} onClick={() => onChange({ [key]: "" })}>
              <span className="truncate">{text}</span>
            </Button>
          ),
      )}
      {more && <MoreFilters params={params} onChange={onChange} onClose={() => setMore(false)} />}
    </div>
  );
}
