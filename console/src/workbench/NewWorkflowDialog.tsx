import { useState } from "react";
import { useLocation } from "wouter";
import { publicPath } from "../api/namespace";
import { saveDraft } from "../editor/drafts";
import { workflowPage } from "../navigation/routes";
import { Dialog } from "../ui/Dialog";
import { Field, TextInput } from "../ui/inputs";
import { emptyWorkflow } from "../workflow/edits";

export function NewWorkflowDialog({ taken, onClose }: { taken: string[]; onClose: () => void }) {
  const [, navigate] = useLocation();
  const [name, setName] = useState("");
  const errors = [
    ...(taken.includes(name) ? ["A workflow has this name already."] : []),
    ...(/[^\p{L}\p{M}\p{N}_.-]|^\.+$/u.test(name) ? ["A name has only letters, digits, _, - and dots."] : []),
  ];
  const create = () => {
    saveDraft(name, { document: emptyWorkflow(name), baseVersion: null });
    navigate(workflowPage(name));
  };
  return (
    <Dialog
      title="New workflow"
      submit={{ label: "Create", run: create, disabled: (!name || errors.length > 0) && "Choose a name." }}
      onClose={onClose}
    >
      <Field label="Name" hint={`Its webhook will be \`${publicPath("webhooks", name || "name")}\`.`} errors={errors}>
        <TextInput label="Name" placeholder="big-orders" value={name} onChange={setName} />
      </Field>
    </Dialog>
  );
}
