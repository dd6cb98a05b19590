#!/usr/bin/env node
import { native } from "./native.js";

process.exitCode = native.runCommand(["foldmark", ...process.argv.slice(2)]);
