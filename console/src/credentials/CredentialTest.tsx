import { useEffect, useEffectEvent, useState } from "react";
import { testCredential } from "../api/credentials";
import { Dialog } from "../ui/Dialog";
import { Field, TextInput } from "../ui/inputs";
import { Notice } from "../ui/Notice";
import { useAction } from "../ui/useAction";

const capitalized = (text: string) => text.charAt(0).toUpperCase() + text.slice(1);

/** It tests at once, and offers an address for a second try. */
export function CredentialTest({ name, forHttp, onClose }: { name: string; forHttp: boolean; onClose: () => void }) {
  const [url, setUrl] = useState("");
  const { mutate, isPending, error, data } = useAction({ mutationFn: () => testCredential(name, url) });
  const begin = useEffectEvent(mutate);
  useEffect(() => begin(), []);
  return (
    <Dialog
      title={`Test ${name}`}
      submit={{ label: "Test again", run: mutate, busy: isPending }}
      error={error}
      onClose={onClose}
    >
      {data && <Notice tone={data.ok ? "green" : "red"}>{capitalized(data.message)}</Notice>}
      {isPending && <Notice tone="neutral">An engine is trying it…</Notice>}
      {forHttp && (
        <Field label="URL" hint="To GET with this credential. It may be relative to its base URL.">
          <TextInput label="URL" value={url} onChange={setUrl} />
        </Field>
      )}
    </Dialog>
  );
}
