import { hasStatus } from "../api/http";
import { Dialog } from "../ui/Dialog";
import { DefinitionChanges } from "./DefinitionChanges";
import { useEditor, useWorkbench } from "../editor/context";
import { Conflict, Obstacles } from "./Obstacles";
import { isDirty } from "../editor/store";
import { Rehearsal } from "./Rehearsal";
import { SourceFile } from "./SourceFile";
import { useDeploy } from "./useDeploy";
import { useAction } from "../ui/useAction";

export function DeployDialog({ onClose }: { onClose: () => void }) {
  const { name } = useWorkbench();
  const { document, deployed } = useEditor((state) => state);
  const dirty = useEditor(isDirty);
  const { blocking, deployDraft } = useDeploy();
  const { mutate, isPending, error } = useAction({
    mutationFn: deployDraft,
    report: (version) => `Deployed version ${version}`,
    onSuccess: onClose,
  });
  return (
    <Dialog
      wide={deployed !== null}
      title={`Deploy ${name}`}
      submit={{
        label: "Deploy",
        run: mutate,
        busy: isPending,
        disabled: blocking || (!dirty && "There are no changes."),
      }}
      error={hasStatus(error, 412) ? null : error}
      onClose={onClose}
    >
      <p className="muted">
        {deployed
          ? `New runs will use the draft in place of version ${deployed.version}. Runs under way stay on their own version.`
          : "Its webhook, schedule and triggers start working at once."}
      </p>
      <SourceFile />
      <Conflict />
      <Obstacles />
      {deployed && dirty && !blocking && <Rehearsal draft={document} />}
      {deployed && <DefinitionChanges before={deployed.definition} after={document} />}
    </Dialog>
  );
}
