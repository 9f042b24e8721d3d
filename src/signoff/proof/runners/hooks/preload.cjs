// Node runs this before any program. It hooks a test runner if, and when, one starts.
"use strict";
try {
  if (require("fs").existsSync(`${__dirname}/../watch-node`)) require("./tracing.cjs").start();
} catch {} // this Node has no inspector, or may not use it
if (process.env.SIGNOFF_PROBE && require("worker_threads").isMainThread) {
  for (const runner of ["node", "jest", "vitest", "mocha"]) {
    try {
      require(`./for_${runner}.cjs`).install();
    } catch (error) {
      console.error(`signoff: no per-test results: ${error}`);
    }
  }
}
