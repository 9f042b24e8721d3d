// Stands before Jest's own test runner, in each worker, to tell the tracer which test is running.
"use strict";
const { relative } = require("path");
const tracing = require("./tracing.cjs");

module.exports = function (globalConfig, config, environment, runtime, file) {
  const { tracer } = tracing;
  if (tracer) follow(tracer, environment, relative(tracer.watched.root, file));
  const runner = require(config.signoffTestRunner);
  return (runner.default ?? runner)(...arguments).finally(() => tracer?.endFile());
};

function follow(tracer, environment, path) {
  const running = new Map();
  const handle = environment.handleTestEvent;
  tracer.nowRunning([], path);
  environment.handleTestEvent = function ({ name, test }) {
    if (name === "test_start") running.set(test, { id: `${path}::${titles(test)}`, path });
    const hasEnded = ["test_done", "test_skip", "test_todo"].includes(name) && running.delete(test);
    if (name === "test_start" || hasEnded) tracer.nowRunning([...running.values()]);
    return handle?.apply(this, arguments);
  };
}

function titles({ name, parent }) {
  return parent.parent ? `${titles(parent)} > ${name}` : name;
}
