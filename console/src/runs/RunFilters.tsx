import { X } from "lucide-react";
import { useState } from "react";
import { useLocation } from "wouter";
import { useWorkflows } from "../api/workflows";
import { runPage } from "../shell/routes";
import { Button } from "../ui/Button";
import { SearchInput, Select } from "../ui/inputs";
import { STATUSES } from "../ui/Status";

export const PERIODS_MS = new Map([
  ["hour", 3_600_000],
  ["day", 86_400_000],
  ["week", 604_800_000],
]);

const ERROR_TYPES = [
  "HTTP_ERROR",
  "TEMPLATE_ERROR",
  "SQL_ERROR",
  "MAIL_ERROR",
  "CSV_ERROR",
  "CODE_ERROR",
  "TIMEOUT",
  "LIMIT_EXCEEDED",
  "OUTCOME_UNKNOWN",
  "EMPTY_INPUT_DATA",
  "EMPTY_RETURN_DATA",
  "UNKNOWN_ERROR",
];

interface Props {
  params: URLSearchParams;
  onChange: (key: string, value: string) => void;
  oneWorkflow: boolean;
  /** Workflows name error types of their own. */
  seenErrorTypes: string[];
}

export function RunFilters({ params, onChange, oneWorkflow, seenErrorTypes }: Props) {
  const workflows = useWorkflows().data ?? [];
  const [, navigate] = useLocation();
  const [id, setId] = useState("");
  const filter = (key: string, label: string, any: string, options: (readonly [string, string])[]) => (
    <Select
      className="input auto"
      label={label}
      value={params.get(key) ?? ""}
      options={[["", any], ...options]}
      onChange={(value) => onChange(key, value)}
    />
  );
  return (
    <div className="row wrap">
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
      {filter(
        "period",
        "Period",
        "Any time",
        [...PERIODS_MS.keys()].map((period) => [period, `Past ${period}`]),
      )}
      {params.get("parent") && (
        <Button icon={X} onClick={() => onChange("parent", "")}>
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
