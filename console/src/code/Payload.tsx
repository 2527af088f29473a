import { json } from "@codemirror/lang-json";

import { useMemo } from "react";
import { Attached } from "../files/Attached";
import { pretty } from "../json/print";
import type { Json } from "../json/value";
import { CopyButton } from "../ui/Copy";
import { Code } from "./Code";
import { folding, readOnly } from "./extensions";

const EXTENSIONS = [readOnly, json(), folding];

/** Users' data, always as text. Only the lines in view are drawn, so its size hardly matters. */
export function Payload({ label, value }: { label: string; value: Json }) {
  const text = useMemo(() => pretty(value), [value]);
  return (
    <section className="field">
      <div className="row">
        <h3 className="grow">{label}</h3>
        <CopyButton what={label.toLowerCase()} text={text} />
      </div>
      <Attached value={value} />
      <Code label={label} value={text} extensions={EXTENSIONS} className="framed" />
    </section>
  );
}
