import { useEffect, useState } from "react";
import { useEditor } from "../editor/context";
import type { Drafts, Shelved } from "../editor/drafts";
import { isDirty } from "../editor/store";
import { Button } from "../ui/Button";
import { Confirm } from "../ui/Confirm";
import { Notice } from "../ui/Notice";
import { Time } from "../ui/Time";

/** Offers what other tabs, open or closed, have made of this workflow. */
export function OtherDrafts({ drafts, onOpen }: { drafts: Drafts; onOpen: (other: Shelved) => void }) {
  const deployed = useEditor((state) => state.deployed);
  const [others, setOthers] = useState(drafts.others);
  const [discarding, setDiscarding] = useState<Shelved>();
  // A tab that is still open puts its draft back.
  const [discarded, setDiscarded] = useState<string[]>([]);
  useEffect(() => {
    const look = () => setOthers(drafts.others());
    addEventListener("storage", look);
    return () => removeEventListener("storage", look);
  }, [drafts]);

  const open = (other: Shelved) => {
    onOpen(other);
    setOthers(drafts.others());
  };
  const discard = async (other: Shelved) => {
    drafts.remove(other);
    // The dialog may go with the last draft, before it can close itself.
    setDiscarding(undefined);
    setDiscarded([...discarded, other.text]);
  };
  const newest = others.find(({ text, draft }) => !discarded.includes(text) && isDirty({ ...draft, deployed }));
  if (!newest) return null;
  const actions = (
    <>
      <Button small onClick={() => open(newest)}>
        Open that draft
      </Button>
      <Button small onClick={() => setDiscarding(newest)}>
        Discard it
      </Button>
    </>
  );
  return (
    <>
      <Notice tone="amber" actions={actions}>
        <strong>There is another draft of this workflow</strong>
        {newest.savedAt && (
          <>
            , edited <Time at={newest.savedAt} />
          </>
        )}
        . Opening it keeps this one too.
      </Notice>
      {discarding && (
        <Confirm
          danger
          title="Discard the other draft?"
          label="Discard"
          action={() => discard(discarding)}
          onClose={() => setDiscarding(undefined)}
        >
          Unless a tab still has it open, it cannot be brought back.
        </Confirm>
      )}
    </>
  );
}
