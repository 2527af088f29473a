import { keepPreviousData, useQuery } from "@tanstack/react-query";
import { CornerDownRight } from "lucide-react";
import { call } from "../api/http";
import { print } from "../json/print";
import type { Json } from "../json/value";
import { useDebounced } from "../ui/useDebounced";
import type { Sample } from "./sample";

const ONLY_IN_A_RUN = /\b_(run|env)\b/;

/** The nodes that a template may read. One too many only makes the request larger. */
function mentioned(template: Json, { steps, labels }: Sample) {
  const text = print(template).replaceAll(" ", "_");
  const has = (name: string | undefined) => name !== undefined && text.includes(name.replaceAll(" ", "_"));
  return [...steps].filter(([id]) => (has("steps") && has(id)) || (has("@") && has(labels.get(id))));
}

/** The value that a template would have had in the last run. */
export function Preview({ template, sample }: { template: Json; sample: Sample }) {
  const { input, labels, variables, request, iteration } = sample;
  const settled = useDebounced(template, 250);
  const outputs = mentioned(settled, sample);
  const steps = new Map(outputs.flatMap(([id, output]) => (output === undefined ? [] : [[id, output] as const])));
  const body = { template: settled, input, labels, variables, request, steps, ...iteration };
  const knowable = input !== undefined && !ONLY_IN_A_RUN.test(print(template));
  const { data } = useQuery({
    queryKey: ["preview", print(body)],
    queryFn: ({ signal }) => call<{ value: Json; error: string | null }>("POST", "/preview", { body, signal }),
    enabled: knowable,
    placeholderData: keepPreviousData,
    gcTime: 0,
  });
  // A template is not to blame for data that the run never had.
  const lacksData = sample.invented || steps.size < outputs.length;
  if (!knowable || !data || (data.error && lacksData)) return null;
  return (
    <output className="preview" data-tone={data.error ? "amber" : "neutral"} title="With the data of the last run">
      <CornerDownRight />
      <code>{data.error ?? print(data.value).slice(0, 600)}</code>
    </output>
  );
}
