import type { ComponentType, JSX } from "preact";
import { useErrorBoundary } from "preact/hooks";
import { messageOf, refused, token } from "./api.ts";
import { useLoad } from "./hooks.ts";
import { route } from "./router.ts";
import { Home } from "./screens/Home.tsx";
import { Pairing, SignIn } from "./screens/SignIn.tsx";
import { Empty, Loading, Page } from "./ui/parts.tsx";
import { Shell } from "./ui/Shell.tsx";

/** A screen gets the id that follows its name in the route, or "". */
type Screen = ComponentType<{ id: string }>;

// Home comes with the first load, and each of these when it is opened.
const screens: Record<string, () => Promise<Screen>> = {
  sessions: async () => (await import("./session/Session.tsx")).SessionScreen,
  questions: async () => (await import("./screens/Question.tsx")).QuestionScreen,
  new: async () => (await import("./screens/NewSession.tsx")).NewSession,
  routines: async () => (await import("./screens/Routines.tsx")).Routines,
  memory: async () => (await import("./screens/Memory.tsx")).Memory,
  usage: async () => (await import("./screens/Usage.tsx")).Usage,
  settings: async () => (await import("./screens/Settings.tsx")).Settings,
};

function Broken({ why }: { why: string }): JSX.Element {
  return (
    <Page title="Something went wrong">
      <Empty title="This screen could not be shown">
        <p>The daemon may be out of reach, or may have been updated. Your drafts are kept.</p>
        <p class="faint">{why}</p>
        <button onClick={() => location.reload()}>Reload</button>
      </Empty>
    </Page>
  );
}

function Lazy({ name, id }: { name: string; id: string }): JSX.Element {
  const [crash] = useErrorBoundary() as [unknown, () => void];
  const { value, error } = useLoad(name, async () => ({
    Screen: Object.hasOwn(screens, name) ? await screens[name]?.() : undefined,
  }));
  if (crash || error) return <Broken why={error || messageOf(crash)} />;
  if (!value) return <Loading />;
  if (value.Screen) return <value.Screen id={id} />;
  return (
    <Page title="Not found">
      <Empty title="There is no such page">
        <a href="#/">Go to Home</a>
      </Empty>
    </Page>
  );
}

export function App(): JSX.Element {
  const [name, id = ""] = route.value.path;
  if (name === "pair") return <Pairing key={id} code={id} />;
  if (!token.value || refused.value) return <SignIn />;
  return <Shell>{name ? <Lazy key={`${name}/${id}`} name={name} id={id} /> : <Home />}</Shell>;
}
