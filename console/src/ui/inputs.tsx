import { Info, Search } from "lucide-react";
import type { ComponentProps, ReactNode } from "react";
import { classes } from "./classes";

interface FieldProps {
  label: string;
  /** What is between backticks is shown as code, unless the hint is `verbatim`. */
  hint?: string;
  verbatim?: boolean;
  /** A longer hint, shown on hovering over the label. */
  more?: string;
  errors?: readonly string[];
  control?: ReactNode;
  children?: ReactNode;
}

/** Its control names itself with `aria-label`, since a `<label>` cannot reach into a code editor. */
export function Field({ label, hint, verbatim, more, errors = [], control, children }: FieldProps) {
  return (
    <div className={classes("field", errors.length > 0 && "invalid")}>
      {label && (
        <div className="row">
          <span className="field-label grow" title={more}>
            {label} {more && more !== hint && <Info aria-label={more} />}
          </span>
          {control}
        </div>
      )}
      {children}
      {errors.map((error, index) => (
        <p key={index} className="field-error" role="alert">
          {error}
        </p>
      ))}
      {hint && errors.length === 0 && (
        <p className="field-hint">
          {verbatim
            ? hint
            : hint.split(/`+/).map((part, index) => (index % 2 ? <code key={index}>{part}</code> : part))}
        </p>
      )}
    </div>
  );
}

type Labelled<Tag extends "input" | "select"> = Omit<ComponentProps<Tag>, "onChange" | "value"> & {
  label: string;
  value: string;
  onChange: (value: string) => void;
};

export function TextInput({ label, onChange, ...rest }: Labelled<"input">) {
  return (
    <input
      className="input"
      aria-label={label}
      spellCheck={false}
      autoComplete="off"
      onChange={(event) => onChange(event.target.value)}
      {...rest}
    />
  );
}

export function SearchInput(props: Labelled<"input">) {
  return (
    <div className="search">
      <Search />
      <TextInput placeholder={props.label} {...props} />
    </div>
  );
}

type Option = readonly [value: string, label: string];

/** A value that is not among the options is shown all the same, so that looking never changes it. */
export function Select({
  label,
  value,
  options,
  onChange,
  ...rest
}: Labelled<"select"> & { options: readonly Option[] }) {
  const all = options.some(([option]) => option === value) ? options : [...options, [value, value] as const];
  return (
    <select
      className="input"
      aria-label={label}
      value={value}
      onChange={(event) => onChange(event.target.value)}
      {...rest}
    >
      {all.map(([option, text]) => (
        <option key={option} value={option}>
          {text}
        </option>
      ))}
    </select>
  );
}
