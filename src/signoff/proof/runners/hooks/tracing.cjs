// Notes which watched statements run, in any Node process or thread, by V8's own block counts.
"use strict";
const { appendFileSync, readFileSync, readdirSync } = require("fs");
const inspector = require("inspector");
const { dirname } = require("path");
const { threadId } = require("worker_threads");
const { Watched } = require("./source_maps.cjs");
const { parse, stringify } = JSON; // bound now, since tests may patch them
const { post } = inspector.Session.prototype;

const FOLDER = dirname(__dirname);
const TEST = "SIGNOFF_TEST"; // the running test, as JSON. A subprocess inherits it.
// These run no code of the project's, and counting would only slow them.
const TOOLS = /\/(p?np[mx]|yarn|corepack|eslint|prettier|tsc|vitest)(-cli|-[\d.]+)?(\.[cm]?js)?$/;
// A reading takes milliseconds. So after each this many, twice as many tests share the next one.
const READINGS_PER_STEP = 12;
// After this many, one reading may span test files: each costs more as more code has been loaded.
const READINGS_BY_FILE = 4 * READINGS_PER_STEP;

class Tracer {
  constructor() {
    this.watched = new Watched(parse(readFileSync(`${FOLDER}/watch-node`, "utf8")));
    this.scripts = new Map(); // by a script's id, its watched statements as [number, offset]
    // The tests that have run since the last reading.
    this.tests = process.env[TEST] ? [parse(process.env[TEST])] : [];
    this.readings = 0;
    this.suite = null; // of the latest test
    this.file = null; // the test file that is running
    // Reading V8's counts resets them. So if the project's own tool reads them, we only look on.
    this.theirFolder = process.env.NODE_V8_COVERAGE;
    this.isShared = Boolean(this.theirFolder);
    this.session = new inspector.Session();
    this.session.connect();
    this.session.on("Debugger.scriptParsed", ({ params }) => guarded(() => this.meet(params)));
    this.ask("Debugger.enable");
    this.ask("Debugger.setSkipAllPauses", { skip: true });
    if (!this.isShared) {
      this.ask("Profiler.enable");
      this.ask("Profiler.startPreciseCoverage", { callCount: true, detailed: true });
    }
    this.lookOn();
    process.on("exit", () => guarded(() => (this.theirFolder ? this.readTheirs() : this.flush())));
  }

  // A session within one thread answers at once.
  ask(method, params = {}) {
    let answer;
    post.call(this.session, method, params, (_, result) => (answer = result));
    return answer;
  }

  meet({ scriptId, url, sourceMapURL }) {
    if (!url || url.startsWith("node:")) return;
    const source = () => this.ask("Debugger.getScriptSource", { scriptId }).scriptSource;
    const { files, spots } = this.watched.locate(url, sourceMapURL, source);
    const isCopy = !this.watched.isOriginal(url);
    for (const file of files) note({ loaded: file.spots[0].number, copy: isCopy });
    if (spots.length) this.scripts.set(scriptId, spots);
    if (globalThis.__vitest_worker__) require("./for_vitest.cjs").follow(this);
  }

  // A runner's hook calls this whenever a test begins or ends.
  nowRunning(tests, file = this.file) {
    const suite = tests.length ? tests[0].id.replace(/( > |::)(?!.* > ).*/s, "") : this.suite;
    const isFull = this.tests.length >= 2 ** Math.floor(this.readings / READINGS_PER_STEP);
    // Between two tests of one suite, nothing runs that is not theirs.
    const wasSetUp = suite !== this.suite && !this.tests.length;
    if (isFull || wasSetUp || (file !== this.file && !this.spansFiles)) this.flush();
    if (file !== this.file && this.spansFiles) this.tests.push({ path: file });
    [this.suite, this.file] = [suite, file];
    const isNew = ({ id }) => !this.tests.some((known) => known.id === id);
    if (!this.isShared) this.tests.push(...tests.filter(isNew));
    // No subprocess could start with a very long variable. The test's file then stands for it.
    const isOne = tests.length === 1 && tests[0].id.length < 1000;
    if (tests.length) process.env[TEST] = stringify(isOne ? tests[0] : { path: file });
    else delete process.env[TEST];
  }

  // A worker may be killed after any file, so only the main process can put a reading off.
  get spansFiles() {
    return this.readings >= READINGS_BY_FILE && !process.send && !threadId;
  }

  // A runner's hook calls this when a test file ends.
  endFile() {
    if (!this.spansFiles) this.flush();
  }

  // Read the counts.
  flush() {
    if (this.isShared) return;
    if (this.scripts.size) {
      guarded(() => this.record(this.ask("Profiler.takePreciseCoverage").result));
      this.readings++;
    }
    this.tests = [];
  }

  record(counted) {
    const watched = counted.filter(({ scriptId }) => this.scripts.has(scriptId));
    const ran = watched.flatMap(({ scriptId, functions }) => {
      const ranges = functions.flatMap((each) => each.ranges);
      return this.scripts.get(scriptId).filter(([, offset]) => countAt(ranges, offset));
    });
    if (!ran.length) return;
    const spots = [...new Set(ran.map(([number]) => number))];
    const whole = this.file ? { path: this.file } : null;
    for (const test of this.tests.length ? this.tests : [whole]) note({ spots, test });
  }

  lookOn() {
    const tracer = this;
    inspector.Session.prototype.post = function (method, ...rest) {
      if (method === "Profiler.startPreciseCoverage") tracer.isShared = true;
      const callback = rest.at(-1);
      if (method === "Profiler.takePreciseCoverage" && typeof callback === "function") {
        rest[rest.length - 1] = (error, answer) => {
          guarded(() => tracer.record(answer.result));
          return callback(error, answer);
        };
      }
      return post.call(this, method, ...rest);
    };
  }

  // Node writes this process's counts for the project's tool as it exits. Have that done now.
  readTheirs() {
    if (!this.scripts.size) return;
    require("v8").takeCoverage();
    const ours = new RegExp(`^coverage-${process.pid}-\\d+-${threadId}\\.json$`);
    for (const name of readdirSync(this.theirFolder).filter((each) => ours.test(each))) {
      this.record(parse(readFileSync(`${this.theirFolder}/${name}`, "utf8")).result);
    }
    require("v8").stopCoverage();
  }
}

// The count of the narrowest range around an offset.
function countAt(ranges, offset) {
  let narrowest = { startOffset: 0, endOffset: Infinity, count: 0 };
  for (const range of ranges) {
    const isAround = range.startOffset <= offset && offset < range.endOffset;
    const width = range.endOffset - range.startOffset;
    if (isAround && width <= narrowest.endOffset - narrowest.startOffset) narrowest = range;
  }
  return narrowest.count;
}

function note(record) {
  appendFileSync(`${FOLDER}/ran`, `\n${stringify(record)}\n`);
}

// Missing coverage is found out later. It must never fail a test.
function guarded(step) {
  try {
    step();
  } catch {}
}

exports.start = () => {
  const isTool = TOOLS.test(process.argv[1] ?? "") && !threadId;
  if (!isTool) exports.tracer = new Tracer();
};
