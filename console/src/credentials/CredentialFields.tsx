import { useRedirectUri } from "../api/credentials";
import { SchemaForm } from "../forms/SchemaForm";
import { Section } from "../forms/Section";
import { type JsonObject, setIn } from "../json/value";
import { Snippet } from "../ui/Copy";
import { Field } from "../ui/inputs";
import { Notice } from "../ui/Notice";
import type { Schema } from "../workflow/schema";

const USUAL_FIELDS = 6;

interface Props {
  schema: Schema;
  keys: string[];
  value: JsonObject;
  onChange: (fields: JsonObject) => void;
}

/** A type's first fields are in view, and the others folded away until they have a value. */
export function CredentialFields({ schema, keys, value, onChange }: Props) {
  const form = (shown: string[]) => (
    <SchemaForm
      schema={schema}
      path={[]}
      value={value}
      keys={shown}
      onChange={(key, changed) => onChange(setIn(value, [key], changed))}
    />
  );
  const isSet = (key: string) => value.has(key) && value.get(key) !== schema.properties?.[key]?.default;
  const common = keys.filter((key) => schema.properties?.[key]?.["x-cauce-common"]);
  const own = keys.filter((key) => !common.includes(key));
  const rare = own.length > USUAL_FIELDS + 1 ? own.slice(USUAL_FIELDS - 1).filter((key) => key !== "baseUrl") : [];
  const isFile = (key: string) => schema.properties?.[key]?.["x-cauce"] === "file";
  const sections = {
    More: rare,
    Certificates: common.filter(isFile),
    Limits: common.filter((key) => !isFile(key)),
  };
  const onlyCertificates = own.every((key) => key === "baseUrl");
  return (
    <>
      {form(own.filter((key) => !rare.includes(key)))}
      {keys.includes("authorizeUrl") && <RedirectUri needed={value.has("authorizeUrl")} />}
      {Object.entries(sections).map(
        ([title, shown]) =>
          shown.length > 0 && (
            <Section key={title} title={title} open={shown.some(isSet) || (onlyCertificates && title !== "Limits")}>
              {form(shown)}
            </Section>
          ),
      )}
    </>
  );
}

export function RedirectUri({ needed }: { needed: boolean }) {
  const uri = useRedirectUri();
  if (uri === null && needed)
    return <Notice tone="amber">Nobody can connect it until the gateway has CAUCE_PUBLIC_URL set.</Notice>;
  if (!uri) return null;
  return (
    <Field label="Redirect URI" hint="To act for a user, register this with the provider.">
      <Snippet what="redirect URI" text={uri} />
    </Field>
  );
}
