import type { Control } from "../api/approvals";
import { Field, Select, TextInput } from "../ui/inputs";

export type Entry = readonly (string | File)[];

interface Props {
  entries: ReadonlyMap<string, Entry>;
  errors: readonly { path: string; message: string }[];
  onChange: (name: string, entry: Entry) => void;
}

function Input({ control, entry, set }: { control: Control; entry: Entry; set: (entry: Entry) => void }) {
  const { label, widget, options, attributes } = control;
  const text = typeof entry[0] === "string" ? entry[0] : "";
  const tick = ([value, caption]: [string, string]) => (
    <label key={value} className="row tick">
      <input
        type="checkbox"
        checked={entry.includes(value)}
        onChange={({ target }) => set(target.checked ? [...entry, value] : entry.filter((each) => each !== value))}
      />
      {caption}
    </label>
  );
  switch (widget) {
    case "checkbox":
      return tick(["on", label]);
    case "checkboxes":
      return <fieldset aria-label={label}>{options.map(tick)}</fieldset>;
    case "select":
      return <Select label={label} value={text} options={[["", ""], ...options]} onChange={(value) => set([value])} />;
    case "file":
      return (
        <input
          type="file"
          aria-label={label}
          accept={attributes.accept}
          multiple={"multiple" in attributes}
          onChange={({ target }) => set([...target.files!])}
        />
      );
    case "textarea":
    case "lines":
    case "json":
      return (
        <textarea
          className="input"
          rows={4}
          aria-label={label}
          placeholder={attributes.placeholder}
          value={text}
          onChange={({ target }) => set([target.value])}
        />
      );
    default:
      return (
        <TextInput
          // A number input would hand over nothing for text that it cannot read.
          type={widget === "number" ? "text" : widget}
          label={label}
          placeholder={attributes.placeholder}
          value={text}
          onChange={(value) => set([value])}
        />
      );
  }
}

export function Controls({ controls, ...props }: Props & { controls: Control[] }) {
  return controls.map((control) => {
    const { name, label, help, required, widget } = control;
    return (
      <Field
        key={name}
        label={widget === "checkbox" ? "" : required ? label : `${label} (optional)`}
        hint={help}
        verbatim
        errors={props.errors.filter(({ path }) => path === name).map(({ message }) => message)}
      >
        {widget === "group" ? (
          <fieldset className="nested stack" aria-label={label}>
            <Controls controls={control.children} {...props} />
          </fieldset>
        ) : (
          <Input control={control} entry={props.entries.get(name) ?? []} set={(entry) => props.onChange(name, entry)} />
        )}
      </Field>
    );
  });
}
