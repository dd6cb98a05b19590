// Builds dist/. Arguments go to `cargo build`, in place of `--release`.

import { execFileSync, execSync } from "node:child_process";
import { copyFileSync, rmSync } from "node:fs";

const profile = process.argv.length > 2 ? process.argv.slice(2) : ["--release"];
const build = ["build", "--locked", "--features=node", "--message-format=json-render-diagnostics", ...profile];
const log = execFileSync("cargo", build, {
  encoding: "utf8",
  stdio: ["ignore", "pipe", "inherit"],
  maxBuffer: 2 ** 26,
});
const events = log
  .split("\n")
  .filter(Boolean)
  .map((line) => JSON.parse(line));
const [addon] = events.findLast((event) => event.target?.name === "foldmark_node").filenames;

rmSync("dist", { recursive: true, force: true });
execSync("tsc", { stdio: "inherit" });
copyFileSync(addon, `dist/foldmark.${process.platform}-${process.arch}.node`);
