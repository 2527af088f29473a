import { Plus, X } from "lucide-react";
import { type ReactNode, use } from "react";
import { asObject, type Json, object, renameKey, setIn } from "../json/value";
import { Button, IconButton } from "../ui/Button";
import { Field } from "../ui/inputs";
import { isWithin } from "../workflow/problems";
import { freshName } from "../workflow/tools";
import { type ControlProps, FormContext } from "./context";
import { NameInput } from "./NameInput";

interface Props extends ControlProps {
  /** The fields of the group with this name. */
  children: (name: string, set: (group: Json) => void) => ReactNode;
}

/** Groups of fields under names that the user chooses, such as an agent's tools. */
export function NamedGroups({ label, path, value, onChange, children }: Props) {
  const groups = asObject(value);
  const { problems } = use(FormContext);
  const set = (name: string, group: Json | undefined) => {
    const changed = setIn(groups, [name], group);
    onChange(changed.size ? changed : undefined);
  };
  const errorsAt = (name: string) =>
    problems
      .filter((problem) => problem.path.length === path.length + 1 && isWithin(problem.path, [...path, name]))
      .map(({ message }) => message);
  const add = () => set(freshName(String(path.at(-1)).replace(/s$/, ""), groups), object());
  return (
    <div className="stack tight">
      {[...groups.keys()].map((name) => (
        <fieldset key={name} className="group" aria-label={name}>
          <Field label="Name" errors={errorsAt(name)}>
            <NameInput
              label="Name"
              value={name}
              check={(to) => (!to ? "It needs a name." : groups.has(to) && `"${to}" is there already.`)}
              onCommit={(to) => onChange(renameKey(groups, name, to))}
            />
          </Field>
          {children(name, (group) => set(name, group))}
          <IconButton small icon={X} label={`Remove ${name}`} onClick={() => set(name, undefined)} />
        </fieldset>
      ))}
      <div>
        <Button small icon={Plus} aria-label={`Add to ${label}`} onClick={add}>
          Add
        </Button>
      </div>
    </div>
  );
}
