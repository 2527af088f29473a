import { deploy } from "../api/workflows";
import { useEditor, useWorkbench } from "../editor/context";
import { isBehind } from "../editor/store";

/** Why the draft can be neither run nor deployed, if it cannot. */
export function useUnfinished() {
  const { problems } = useWorkbench().verdict;
  const unparsed = useEditor((state) => state.typed?.error);
  const renaming = useEditor((state) => state.renames.length > 0);
  return (
    ((unparsed !== undefined || problems.length > 0) && "Fix the draft first.") ||
    (renaming && "A rename has yet to be applied.")
  );
}

/** Deploys the draft over the version that it began from, unless something is `blocking`. */
export function useDeploy() {
  const { name, store } = useWorkbench();
  const unfinished = useUnfinished();
  const behind = useEditor(isBehind);
  return {
    blocking: unfinished || (behind && "Choose between your draft and what is deployed."),
    async deployDraft() {
      const { document, baseVersion } = store.getState();
      const version = await deploy(name, document, baseVersion);
      store.getState().follow({ version, definition: document });
      return version;
    },
  };
}
