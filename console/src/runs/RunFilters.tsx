import { X } from "lucide-react";
import { useState } from "react";
import { useLocation } from "wouter";
import type { Query } from "../api/http";
import { useWorkflows } from "../api/workflows";
import { runPage } from "../shell/routes";
import { Button } from "../ui/Button";
import { timeRange } from "../ui/format";
import { SearchInput, Select } from "../ui/inputs";
import { STATUSES } from "../ui/Status";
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
  const { period, ended, endedSince, endedUntil } = params;
  if (endedSince || endedUntil)
    return (
      <Button icon={X} onClick={() => onChange(ANY_TIME)}>
        <span className="truncate">Ended {timeRange(endedSince, endedUntil)}</span>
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

export function RunFilters({ params, onChange, oneWorkflow, seenErrorTypes }: Props) {
  const workflows = useWorkflows().data ?? [];
  const [, navigate] = useLocation();
  const [id, setId] = useState("");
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
      {params.excludeDrafts && (
        <Button icon={X} onClick={() => onChange({ excludeDrafts: "" })}>
          No draft runs
        </Button>
      )}
      {params.parent && (
        <Button icon={X} onClick={() => onChange({ parent: "" })}>
          Children of one run
        </Button>
      )}
      <span className="grow" />
      <SearchInput
        label="Open a run by id"
        value={id}
        onChange={setId}
        onKeyDown={({ key }) => key === "Enter" && id.trim() && navigate(runPage(id.trim()))}
      />
    </div>
  );
}
