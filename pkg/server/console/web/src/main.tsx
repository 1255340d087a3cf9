import { render } from "preact";
import { App } from "./App.tsx";
import { startWorker } from "./device.ts";
import { keepOverview } from "./overview.ts";
import { keepTheme } from "./theme.ts";

keepTheme();
render(<App />, document.body);
void keepOverview();
startWorker().catch((error: unknown) => console.warn("The console works, but not offline or with notifications:", error));
