import { Button } from "../ui/Button";
import { plural } from "../ui/format";
import { Notice } from "../ui/Notice";
import { useEditor, useWorkbench } from "../editor/context";
import type { Problem } from "../workflow/problems";
import { isBehind } from "../editor/store";

export function Conflict() {
  const { deployed, discard, rebase } = useEditor((state) => state);
  if (!useEditor(isBehind)) return null;
  const actions = (
    <>
      {deployed && (
        <Button small onClick={discard}>
          Take version {deployed.version}
        </Button>
      )}
      <Button small onClick={rebase}>
        Keep my draft
      </Button>
    </>
  );
  return (
    <Notice tone="amber" actions={actions}>
      <strong>
        {deployed
          ? `Version ${deployed.version} was deployed while you were editing.`
          : "This workflow was deleted while you were editing."}
      </strong>{" "}
      {deployed && "Your draft lacks its changes, and deploying it would undo them."}
    </Notice>
  );
}

/** What is wrong with the draft. */
export function Obstacles() {
  const { problems, warnings } = useWorkbench().verdict;
  const unparsed = useEditor((state) => state.typed?.error);
  return (
    <>
      {unparsed && <Notice tone="red">The JSON view has an error. {unparsed}</Notice>}
      <Remarks tone="red" lead={`Fix ${plural(problems.length, "problem")} first.`} remarks={problems} />
      <Remarks tone="amber" lead={plural(warnings.length, "warning")} remarks={warnings} />
    </>
  );
}

function Remarks({ tone, lead, remarks }: { tone: "red" | "amber"; lead: string; remarks: readonly Problem[] }) {
  if (remarks.length === 0) return null;
  return (
    <Notice tone={tone}>
      <strong>{lead}</strong>
      {remarks.slice(0, 5).map(({ path, message }, index) => (
        <p key={index}>
          <code>{path.join(".")}</code> {message}
        </p>
      ))}
    </Notice>
  );
}
