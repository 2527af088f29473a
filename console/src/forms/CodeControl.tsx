import { javascript } from "@codemirror/lang-javascript";
import { json } from "@codemirror/lang-json";
import { PostgreSQL, sql } from "@codemirror/lang-sql";
import { placeholder } from "@codemirror/view";
import { use, useMemo } from "react";
import { Code } from "../code/Code";
import { editable } from "../code/extensions";
import { print } from "../json/print";
import { object } from "../json/value";
import { classes } from "../ui/classes";
import { typesOf } from "../workflow/schema";
import { ANY_VALUE, type Codec, nearMiss, respelled, TEXT } from "./codecs";
import { type ControlProps, FormContext } from "./context";
import { placeholderOf } from "./controls";
import { Preview } from "./Preview";
import { rootsOf } from "./sample";
import { templating } from "./templates";
import { useTyped } from "./useTyped";

const LANGUAGES = { code: javascript(), sql: sql({ dialect: PostgreSQL }), json: json(), text: [] };

/** A template, a query, a script, or any JSON value. */
export function CodeControl(props: ControlProps & { codec?: Codec }) {
  const { label, schema, value } = props;
  const { sample } = use(FormContext);
  const hint = schema["x-cauce"];
  const structured = typeof value === "object" && value !== null;
  const codec = props.codec ?? (typesOf(schema).join() === "string" ? TEXT : ANY_VALUE);
  const [text, type] = useTyped(props, codec);
  const language = hint === "code" || hint === "sql" ? hint : structured ? "json" : "text";
  const templated = hint !== undefined && hint !== "code";
  const barePath = schema["x-cauce-path"] ?? false;
  const example = placeholderOf(schema);

  const extensions = useMemo(
    () => [
      editable,
      LANGUAGES[language],
      example ? placeholder(example) : [],
      templated ? templating(() => (sample ? rootsOf(sample) : object()), barePath) : [],
    ],
    [language, example, templated, barePath, sample],
  );
  const warning = codec === ANY_VALUE ? (nearMiss(text) ?? (schema.type ? undefined : respelled(text))) : undefined;
  const previewed = templated && hint !== "sql" && value !== undefined && print(value).includes("{{");
  return (
    <>
      <Code
        label={label}
        value={text}
        onChange={type}
        extensions={extensions}
        className={classes("input", (hint === "code" || hint === "sql") && "tall")}
      />
      {warning && (
        <p className="small toned" data-tone="amber">
          {warning}
        </p>
      )}
      {previewed && sample && <Preview template={value} sample={sample} />}
    </>
  );
}
