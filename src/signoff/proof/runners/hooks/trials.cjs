// Tries many mutants in one start of Jest or Vitest, which load each test file afresh.
// A mutant that gives no clear result is left out, and gets a run of its own.
"use strict";
const { appendFileSync, readFileSync, writeFileSync } = require("fs");
const { dirname } = require("path");
const { Worker } = require("worker_threads");

const FOLDER = dirname(__dirname);
const FAILURES = ["failed", "errored", "missing-name"];
// A mutant may loop in this very thread, so another thread has to end the process.
const WATCHDOG = `
  const { parentPort, workerData: seconds } = require("worker_threads");
  let timer;
  parentPort.on("message", () => {
    clearTimeout(timer);
    timer = setTimeout(() => process.kill(process.pid, "SIGKILL"), seconds * 1000);
  });`;

// `runner.run()` runs the journal's selection, and `runner.forget(file)` drops a compiled file.
exports.Trials = class Trials {
  constructor(journal, runner) {
    Object.assign(this, { journal, runner });
    this.tests = new Map(journal.tests.map((test) => [test.id, test]));
    this.alone = new Map(); // by a test's id, whether it passes by itself
  }

  async tryAll() {
    const options = { eval: true, workerData: this.journal.patience, env: {}, execArgv: [] };
    this.watchdog = new Worker(WATCHDOG, options);
    for (const trial of this.journal.trials) {
      const end = trial.tests.every((id) => this.tests.has(id)) && (await this.judge(trial));
      if (end) appendFileSync(`${FOLDER}/trials`, `${JSON.stringify([trial.number, ...end])}\n`);
    }
    await this.watchdog.terminate();
    this.journal.select([]);
  }

  // How the first test that noticed ended, and its id. That test must pass on its own.
  async judge({ path, text, tests }) {
    const file = `${this.journal.root}/${path}`;
    const original = readFileSync(file);
    this.rewrite(file, text);
    const end = await this.firstFailure(tests).finally(() => this.rewrite(file, original));
    const [outcome, id] = end ?? [];
    if (FAILURES.includes(outcome) && !this.alone.has(id)) {
      this.alone.set(id, (await this.firstFailure([id]))?.[0] === "passed");
    }
    return outcome === "passed" || this.alone.get(id) ? end : null;
  }

  rewrite(file, text) {
    writeFileSync(file, text);
    this.runner.forget(file);
  }

  // Jest exits when it bails. So run one file, then twice as many each time, until a test fails.
  async firstFailure(ids) {
    const tests = ids.map((id) => this.tests.get(id));
    const paths = [...new Set(tests.map((test) => test.path))];
    for (let count = 1; paths.length; count *= 2) {
      const files = paths.splice(0, count);
      const chosen = tests.filter((test) => files.includes(test.path));
      const outcomes = await this.run(chosen);
      const ends = chosen.map(({ id }) => [outcomes.get(id), id]);
      const failure = ends.find(([outcome]) => outcome === "failed");
      const other = ends.find(([outcome]) => FAILURES.includes(outcome));
      if (failure || other) return failure ?? other;
      if (ends.some(([outcome]) => outcome !== "passed")) return null;
    }
    return ["passed", ""];
  }

  async run(tests) {
    const outcomes = new Map();
    this.journal.select(tests);
    this.journal.divert = ({ id, outcome }) => outcomes.set(id, outcome);
    this.watchdog.postMessage("");
    await this.runner.run().finally(() => (this.journal.divert = null));
    return outcomes;
  }
};
