import { useEffect, useState } from "react";
import { shallow } from "zustand/shallow";
import { draftsOf, type Shelved } from "../editor/drafts";
import { createEditorStore, type Deployed, type EditorState, isDirty } from "../editor/store";
import { emptyWorkflow } from "../workflow/edits";

const stored = ({ document, baseVersion, typed, renames }: EditorState) => [document, baseVersion, typed, renames];

function openDraft(name: string, deployed: Deployed | null, selected: string | null) {
  const drafts = draftsOf(name);
  const fresh = { document: deployed?.definition ?? emptyWorkflow(name), baseVersion: deployed?.version ?? null };
  const store = createEditorStore(drafts.open() ?? fresh, deployed);
  if (selected !== null) store.getState().select([selected]);
  if (!isDirty(store.getState())) drafts.drop();
  // Never unsubscribed: a field hands over what was typed into it as the page is taken down.
  store.subscribe((state, before) => {
    if (shallow(stored(state), stored(before))) return;
    if (isDirty(state)) drafts.save(state);
    else drafts.drop();
  });
  const switchTo = (other: Shelved) => {
    drafts.switchTo(other);
    store.getState().open(other.draft);
  };
  return { store, drafts, switchTo };
}

/** A store that opens on the saved draft, keeps it saved, and follows what is deployed. */
export function useDraftStore(name: string, deployed: Deployed | null, selected: string | null) {
  const [opened] = useState(() => openDraft(name, deployed, selected));
  useEffect(() => opened.store.getState().follow(deployed), [opened, deployed]);
  return opened;
}
