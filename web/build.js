// Builds the console into the folder that the argument names: index.html, and assets/ with hashed names.
// Each file gets a .gz and a .br twin, so that the server compresses nothing.
import { mkdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { dirname, join, relative, resolve } from "node:path";
import process from "node:process";
import { fileURLToPath } from "node:url";
import { brotliCompressSync, constants, gzipSync } from "node:zlib";
import { build } from "esbuild";

const here = dirname(fileURLToPath(import.meta.url));
const folder = resolve(process.env.INIT_CWD ?? ".", process.argv[2] ?? join(here, "../build/web"));

function write(path, contents) {
  writeFileSync(path, contents);
  writeFileSync(`${path}.gz`, gzipSync(contents, { level: 9 }));
  writeFileSync(`${path}.br`, brotliCompressSync(contents, { params: { [constants.BROTLI_PARAM_QUALITY]: 9 } }));
}

const { outputFiles, metafile } = await build({
  absWorkingDir: here,
  entryPoints: { console: "src/main.tsx", icon: "src/icon.svg" },
  outdir: join(folder, "assets"),
  entryNames: "[name]-[hash]",
  chunkNames: "[name]-[hash]",
  loader: { ".svg": "copy" },
  bundle: true,
  splitting: true,
  minify: true,
  format: "esm",
  target: "es2022",
  charset: "utf8",
  metafile: true,
  write: false,
  logLevel: "warning",
});

const address = (output) => `/${relative(folder, resolve(here, output))}`;
const outputs = Object.entries(metafile.outputs);
const [script, main] = outputs.find(([, output]) => output.entryPoint === "src/main.tsx");
const [icon] = outputs.find(([path]) => path.endsWith(".svg"));
const shared = main.imports.filter(({ kind }) => kind === "import-statement");
const head = [
  `<link rel="icon" href="${address(icon)}" />`,
  `<link rel="stylesheet" href="${address(main.cssBundle)}" />`,
  ...shared.map(({ path }) => `<link rel="modulepreload" href="${address(path)}" />`),
  `<script type="module" src="${address(script)}"></script>`,
];

rmSync(join(folder, "assets"), { recursive: true, force: true });
mkdirSync(join(folder, "assets"), { recursive: true });
for (const { path, contents } of outputFiles) write(path, contents);
const page = readFileSync(join(here, "src/index.html"), "utf8");
write(join(folder, "index.html"), page.replace("<!-- assets -->", head.join("\n    ")));
