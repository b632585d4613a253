// Loaded by Mocha before the tests. Writes one line of JSON for each result.
'use strict';
const { openSync, writeSync, realpathSync } = require('fs');
const { createRequire } = require('module');

const destination = process.env.AGENTFIX_REPORT_MOCHA;
delete process.env.AGENTFIX_REPORT_MOCHA;

const outcomes = { test: 'started', pass: 'passed', fail: 'failed', pending: 'skipped' };

function listen(runner, descriptor) {
  for (const [event, outcome] of Object.entries(outcomes)) {
    runner.on(event, (test, error) => {
      const path = test.file || '';
      const name = test.titlePath();
      const record = { id: [path, ...name].join(' > '), name, path, outcome, message: String(error?.stack || '') };
      // A hook that fails keeps the tests after it from running.
      if (test.type === 'hook') Object.assign(record, { name: [], outcome: 'broken' });
      writeSync(descriptor, JSON.stringify(record) + '\n');
    });
  }
}

if (destination) {
  // Tests must not see the argument that loaded this file.
  const ours = process.argv.findIndex((arg) => arg.endsWith(__filename));
  if (process.argv[ours] === __filename) process.argv.splice(ours - 1, 2);
  else if (ours > 0) process.argv.splice(ours, 1);

  const { Runner } = createRequire(realpathSync(process.argv[1]))('mocha');
  const { run } = Runner.prototype;
  Runner.prototype.run = function (...args) {
    Runner.prototype.run = run;
    listen(this, openSync(destination, 'a'));
    return run.apply(this, args);
  };
}
