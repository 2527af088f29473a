import { Pencil, Plus, Trash2, Variable as VariableIcon } from "lucide-react";
import { useState } from "react";
import { useLock } from "../api/session";
import { deleteVariable, getVariable, setVariable, useVariables, type Variable } from "../api/variables";
import { Code } from "../code/Code";
import { jsonEditing } from "../code/extensions";
import { parse } from "../json/parse";
import { pretty, print } from "../json/print";
import { Button, IconButton } from "../ui/Button";
import { ConfirmDelete } from "../ui/Confirm";
import { Dialog } from "../ui/Dialog";
import { Field, TextInput } from "../ui/inputs";
import { Card } from "../ui/Page";
import { Empty, Loaded } from "../ui/states";
import { type Column, Table } from "../ui/Table";
import { useAction } from "../ui/useAction";

export function Variables({ name }: { name: string }) {
  const locked = useLock("admin");
  const [editing, setEditing] = useState<Variable>();
  const [deleting, setDeleting] = useState<string>();
  const columns: Column<Variable>[] = [
    { title: "Key", look: "name", cell: ({ key }) => <strong>{key}</strong> },
    { title: "Value", look: "fill", cell: ({ value }) => <code className="clamp">{print(value).slice(0, 300)}</code> },
    {
      look: "end",
      cell: (variable) => (
        <>
          <IconButton
            small
            icon={Pencil}
            label={`Edit ${variable.key}`}
            disabled={locked}
            onClick={() => setEditing(variable)}
          />
          <IconButton
            small
            icon={Trash2}
            label={`Delete ${variable.key}`}
            disabled={locked}
            onClick={() => setDeleting(variable.key)}
          />
        </>
      ),
    },
  ];
  return (
    <Card
      title="Variables"
      actions={
        <Button icon={Plus} disabled={locked} onClick={() => setEditing({ key: "", value: "" })}>
          New variable
        </Button>
      }
    >
      <Loaded query={useVariables(name)}>
        {(variables) =>
          variables.length ? (
            <Table rows={variables} rowKey={({ key }) => key} columns={columns} />
          ) : (
            <Empty icon={VariableIcon} title="No variables">
              Variables last from one run to the next. Declare them under Settings, or write them with a Variable node.
            </Empty>
          )
        }
      </Loaded>
      {editing && <VariableDialog name={name} variable={editing} onClose={() => setEditing(undefined)} />}
      {deleting !== undefined && (
        <ConfirmDelete
          name={deleting}
          action={() => deleteVariable(name, deleting)}
          onClose={() => setDeleting(undefined)}
        >
          Its value cannot be brought back.
        </ConfirmDelete>
      )}
    </Card>
  );
}

function VariableDialog({ name, variable, onClose }: { name: string; variable: Variable; onClose: () => void }) {
  const [key, setKey] = useState(variable.key);
  const [text, setText] = useState(() => (variable.key ? pretty(variable.value) : ""));
  const [seen, setSeen] = useState<string | undefined>(() => print(variable.value));
  async function checkUnchanged() {
    const value = await getVariable(name, key);
    const now = value === undefined ? undefined : print(value);
    if (now === seen) return;
    setSeen(now);
    const change = now === undefined ? "was deleted" : `became ${now.slice(0, 300)}`;
    throw new Error(`While you were editing, it ${change}. Save again to set your value all the same.`);
  }
  const { mutate, isPending, error } = useAction({
    async mutationFn() {
      const value = parse(text);
      if (variable.key) await checkUnchanged();
      await setVariable(name, { key, value }, { ifAbsent: !variable.key });
    },
    onSuccess: onClose,
  });
  return (
    <Dialog
      title={variable.key || "New variable"}
      submit={{ label: "Save", run: mutate, busy: isPending, disabled: !key && "Fill in Key." }}
      error={error}
      onClose={onClose}
    >
      {!variable.key && (
        <Field label="Key">
          <TextInput label="Key" value={key} onChange={setKey} />
        </Field>
      )}
      <Field label="Value" hint="JSON, so text goes in double quotes.">
        <Code label="Value" value={text} onChange={setText} extensions={jsonEditing} className="input tall" />
      </Field>
    </Dialog>
  );
}
