import { CircleCheck, CircleHelp, LoaderCircle, TriangleAlert } from "lucide-react";
import { plural } from "../ui/format";
import type { Problem, Verdict } from "../workflow/problems";

interface Props {
  verdict: Verdict;
  onOpen: (problem: Problem) => void;
}

export function ProblemList({ verdict: { problems, warnings, current, failure }, onOpen }: Props) {
  if (failure)
    return (
      <p className="row small toned" data-tone="amber" title={failure.message}>
        <CircleHelp />
        Could not check for problems
      </p>
    );
  const all = [...problems, ...warnings];
  if (all.length === 0)
    return (
      <p className="row small muted">
        {current ? <CircleCheck className="toned" data-tone="green" /> : <LoaderCircle className="spin" />}
        {current ? "No problems" : "Checking"}
      </p>
    );
  const counts = [
    problems.length && plural(problems.length, "problem"),
    warnings.length && plural(warnings.length, "warning"),
  ];
  return (
    <details className="problems">
      <summary className="row small toned" data-tone={problems.length ? "red" : "amber"}>
        <TriangleAlert />
        {counts.filter(Boolean).join(", ")}
      </summary>
      <ul>
        {all.slice(0, 200).map((problem, index) => (
          <li key={index}>
            <button type="button" onClick={() => onOpen(problem)}>
              <code className="toned" data-tone={index < problems.length ? "red" : "amber"}>
                {problem.path.filter((step) => step !== "modules" && step !== "config").join(" › ") || "workflow"}
              </code>
              {problem.message}
            </button>
          </li>
        ))}
      </ul>
    </details>
  );
}
