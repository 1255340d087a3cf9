// Builds ../dist, which the Go package embeds. The same sources and lock file give the same bytes.
import { createHash } from "node:crypto";
import { cpSync, readdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { posix } from "node:path";
import { build, type BuildOptions, type Metafile } from "esbuild";

const dist = "../dist";
const common: BuildOptions = {
  bundle: true,
  minify: true,
  target: ["chrome111", "firefox121", "safari16.4"],
  legalComments: "none",
  lineLimit: 400,
  logLevel: "warning",
};

/** Returns a file and all that it loads at once. */
function loadedWith(outputs: Metafile["outputs"], file: string): string[] {
  const imports = outputs[file]?.imports.filter((each) => each.kind !== "dynamic-import") ?? [];
  return [...new Set([file, ...imports.flatMap((each) => loadedWith(outputs, each.path))])];
}

/** Returns the notices at the heads of a package's files, for one that ships no licence file. */
function headings(paths: string[]): string[] {
  const comments = paths.map((path) => /^(?:\/\/.*\n)+/.exec(readFileSync(path, "utf8"))?.[0] ?? "");
  const notices = comments.filter((comment) => comment.includes("Copyright"));
  return [...new Set(notices.map((notice) => notice.replace(/^\/\/ ?/gm, "").trim()))].sort();
}

/** Returns the licence of each package that has a part in the bundle. */
function licences(inputs: Metafile["inputs"]): string {
  const names = Object.keys(inputs).flatMap((path) => /^node_modules\/((?:@[^/]+\/)?[^/]+)/.exec(path)?.[1] ?? []);
  const texts = [...new Set(names)].sort().map((name) => {
    const folder = `node_modules/${name}`;
    const { version, license } = JSON.parse(readFileSync(`${folder}/package.json`, "utf8")) as Record<string, string>;
    const files = readdirSync(folder).filter((file) => /^licen[cs]e/i.test(file));
    const terms = files.length
      ? files.sort().map((file) => readFileSync(`${folder}/${file}`, "utf8").trim())
      : headings(Object.keys(inputs).filter((path) => path.startsWith(`${folder}/`)));
    if (!terms.length) throw new Error(`${name} is in the bundle, and has no licence to ship with it`);
    return [`==== ${name} ${version ?? ""}: ${license ?? ""} ====`, ...terms].join("\n\n");
  });
  return texts.join("\n\n").replaceAll("\r", "") + "\n";
}

rmSync(dist, { recursive: true, force: true });
cpSync("public", dist, { recursive: true });
const { metafile } = await build({
  ...common,
  entryPoints: ["src/main.tsx", "src/styles/main.css"],
  outdir: `${dist}/assets`,
  entryNames: "[name]-[hash]",
  format: "esm",
  splitting: true,
  loader: { ".woff2": "file" },
  metafile: true,
});

const entries = Object.keys(metafile.outputs).filter((file) => posix.basename(file).startsWith("main-"));
const first = entries.flatMap((file) => loadedWith(metafile.outputs, file)).map((file) => posix.relative(dist, file));
const tags = first.sort().map((file) => {
  if (file.endsWith(".css")) return `<link rel="stylesheet" href="${file}" />`;
  if (file.endsWith(".woff2")) return `<link rel="preload" as="font" type="font/woff2" crossorigin href="${file}" />`;
  return file.startsWith("assets/main-")
    ? `<script type="module" src="${file}"></script>`
    : `<link rel="modulepreload" href="${file}" />`;
});
const page = readFileSync("public/index.html", "utf8").replace("<!-- assets -->", tags.join("\n    "));
writeFileSync(`${dist}/index.html`, page);
writeFileSync(`${dist}/licences.txt`, licences(metafile.inputs));

await build({
  ...common,
  entryPoints: ["worker/worker.ts"],
  outdir: dist,
  define: {
    SHELL: JSON.stringify(["./", "icon.svg", ...first]),
    VERSION: JSON.stringify(createHash("sha256").update(page).digest("hex").slice(0, 16)),
  },
});
