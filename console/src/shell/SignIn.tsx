import { useState } from "react";
import { withQuery } from "../api/http";
import { signIn, useOffersSignIn } from "../api/session";
import { Button } from "../ui/Button";
import { Field, TextInput } from "../ui/inputs";
import { Notice } from "../ui/Notice";
import { useAction } from "../ui/useAction";
import logo from "./logo.svg";

export function SignIn({ reason }: { reason: string | false }) {
  const [token, setToken] = useState("");
  const { mutate, isPending, error } = useAction({ mutationFn: signIn, gcTime: 0 });
  const offersSignIn = useOffersSignIn();
  const toProvider = () => location.assign(withQuery("/auth/login", { next: location.pathname + location.search }));
  return (
    <form
      className="sign-in card stack"
      onSubmit={(event) => {
        event.preventDefault();
        mutate(token.trim());
      }}
    >
      <img src={logo} alt="" />
      <h1>Sign in to Cauce</h1>
      {reason && <Notice tone="amber">{reason}</Notice>}
      {offersSignIn && (
        <Button variant="primary" onClick={toProvider}>
          Continue with single sign-on
        </Button>
      )}
      <Field
        label="API token"
        hint="Create one with `cauce tokens`. It is kept until you close this tab."
        errors={error ? [error.message] : []}
      >
        <TextInput
          label="API token"
          type="password"
          autoComplete="current-password"
          autoFocus
          value={token}
          onChange={setToken}
        />
      </Field>
      <Button
        type="submit"
        variant={offersSignIn ? undefined : "primary"}
        busy={isPending}
        disabled={!token.trim() && "Paste a token first."}
      >
        Sign in
      </Button>
    </form>
  );
}
