import { ExternalLink } from "lucide-react";
import { useSession } from "../api/client";
import { path, withQuery } from "../api/http";
import { publicPath } from "../api/namespace";
import type { Workflow } from "../api/workflows";
import { display } from "../json/print";
import { asObject, asText, getIn } from "../json/value";
import { Snippet } from "../ui/Copy";
import { Field } from "../ui/inputs";
import { Card } from "../ui/Page";

const OPEN_TO = new Map([
  ["none", "Anyone with the address can send it."],
  ["basic", "It asks for the user name and password of its credential."],
  ["token", 'It asks for a password, which is an API token with the scope "run".'],
]);

/** A card for each `form` trigger. */
export function Forms({ workflow: { name, definition } }: { workflow: Workflow }) {
  const { publicUrl } = useSession().data!;
  const forms = [...asObject(definition.get("triggers"))].filter(([, each]) => getIn(each, ["type"]) === "form");
  return forms.map(([id, form]) => {
    const address = withQuery(publicPath("forms", path`${name}`), { trigger: forms.length > 1 ? id : undefined });
    const title = `Form: ${asText(getIn(form, ["title"])) || id}`;
    if (display(getIn(form, ["active"]) ?? true) === "false")
      return (
        <Card key={id} title={title}>
          <p className="padded muted">It is switched off, and its page is not served.</p>
        </Card>
      );
    const open = (
      <a className="button small" href={address} target="_blank" rel="noreferrer">
        <ExternalLink />
        Open the form
      </a>
    );
    return (
      <Card key={id} title={title} actions={open}>
        <div className="padded">
          <Field label="URL" hint={OPEN_TO.get(asText(getIn(form, ["auth"])).toLowerCase() || "token")}>
            <Snippet what="form's URL" text={(publicUrl ?? location.origin).replace(/\/$/, "") + address} />
          </Field>
        </div>
      </Card>
    );
  });
}
