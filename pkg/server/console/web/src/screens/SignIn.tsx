import { Code } from "@connectrpc/connect";
import { signal } from "@preact/signals";
import type { ComponentChildren, JSX } from "preact";
import { useEffect, useState } from "preact/hooks";
import { hasCode, messageOf, refused, token } from "../api.ts";
import { signIn } from "../device.ts";
import { submitting, useAction } from "../hooks.ts";
import { replace } from "../router.ts";
import { Field, Loading, Problem, useTitle } from "../ui/parts.tsx";

/** Why the link that the page was opened with did not work. */
const linkProblem = signal("");

async function tryCode(code: string): Promise<void> {
  try {
    await signIn(code);
  } catch (error) {
    if (!hasCode(error, Code.Unauthenticated)) throw error;
    throw new Error("That link has been used, has expired, or is not whole. `palyra console` makes a new one.", { cause: error });
  }
}

function Gate({ children }: { children: ComponentChildren }): JSX.Element {
  useTitle("Sign in");
  return (
    <main class="gate">
      <div class="stack">
        <img src="icon.svg" alt="" />
        <h1>Sign in to Palyra</h1>
        {children}
      </div>
    </main>
  );
}

/** Uses the code in a link, and takes that out of the address and the history. */
export function Pairing({ code }: { code: string }): JSX.Element {
  useEffect(() => {
    linkProblem.value = "";
    void tryCode(code)
      .catch((error: unknown) => (linkProblem.value = token.value && !refused.value ? "" : messageOf(error)))
      .then(() => replace("/"));
  }, [code]);
  return (
    <Gate>
      <Loading what="Signing in…" />
    </Gate>
  );
}

export function SignIn(): JSX.Element {
  const [code, setCode] = useState("");
  const action = useAction();
  return (
    <Gate>
      <Problem text={action.error || linkProblem.value || (refused.value ? "This device has been signed out." : "")} />
      <p class="faint">
        On the machine where Palyra runs, use <code>palyra console</code>. For a phone, use <code>palyra console --phone</code>{" "}
        and scan what it shows.
      </p>
      <form class="stack" onSubmit={submitting(() => action.run(() => tryCode(code)))}>
        <Field label="Or enter its code or link">
          <input
            required
            autocomplete="one-time-code"
            autocapitalize="characters"
            spellcheck={false}
            placeholder="XXXX-XXXX-XXXX-XXXX"
            value={code}
            onInput={(event) => setCode(event.currentTarget.value)}
          />
        </Field>
        <button class="primary" disabled={action.busy}>
          Sign in
        </button>
      </form>
    </Gate>
  );
}
