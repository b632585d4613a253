// Loaded by Mocha before the tests. Writes one line of JSON for each result.
'use strict';
const { realpathSync } = require('fs');
const { createRequire } = require('module');
const { resolve } = require('path');
const { names, keyOf, titled, recorder, readRound } = require('./shared.cjs');

const roundFile = process.env.AGENTFIX_MOCHA;
delete process.env.AGENTFIX_MOCHA;

const rest = "the rest of Mocha's tests";
const outcomes = { test: 'started', pass: 'passed', fail: 'failed', pending: 'skipped', 'test end': 'ended', retry: 'ended' };

function listen(runner, round) {
  const add = recorder(round.file);
  const places = new Map();
  // A retry is a copy of its test.
  const describe = (test) => titled(test.file || '', test.titlePath(), [places.get(test.retriedTest?.() || test) || 0]);
  const skip = new Set(round.skip);
  const wanted = new Set(names.map((name) => name.join('\n')));
  const chosen = (test) =>
    !skip.has(keyOf(describe(test))) &&
    (round.files.length === 0 || !test.file || round.files.includes(test.file)) &&
    (wanted.size === 0 || wanted.has(test.titlePath().join('\n')));

  // Every file is loaded, since any may hold hooks for all tests.
  function prepare(suite) {
    suite.bail(false);
    for (const test of suite.tests) places.set(test, places.size);
    suite.tests = suite.tests.filter(chosen);
    suite.suites.forEach(prepare);
  }

  let stopped = false;
  runner.prependListener('start', () => {
    add({ id: rest, outcome: 'opened' });
    prepare(runner.suite);
  });
  for (const [event, outcome] of Object.entries(outcomes)) {
    runner.on(event, (test, error) => {
      const record = { ...describe(test), outcome, message: String(error?.stack || '') };
      if (test.type !== 'hook') return add(record);
      add({ ...record, name: [], outcome: 'broken' });
      // A hook that fails for one test keeps those after it from running.
      if (/^"(before|after) each"/.test(test.title)) {
        stopped = true;
        if (test.ctx?.currentTest) for (const end of ['failed', 'ended']) add({ ...record, ...describe(test.ctx.currentTest), outcome: end });
      }
    });
  }
  runner.on('end', () => add(stopped || runner._abort ? { id: rest, outcome: 'opened', aborted: true } : { id: rest, outcome: 'closed' }));
}

// Mocha gives up at the first file that does not load, so it is given them one at a time.
function loadEachFile(Mocha, round) {
  const { loadFilesAsync } = Mocha.prototype;
  Mocha.prototype.loadFilesAsync = async function (...args) {
    Mocha.prototype.loadFilesAsync = loadFilesAsync;
    const { files } = this;
    for (const file of files) {
      this.files = [file];
      await loadFilesAsync.apply(this, args).catch((error) => {
        console.error(error);
        recorder(round.file)({ ...titled(resolve(file), []), outcome: 'broken', message: String(error?.stack || error) });
      });
    }
    this.files = files;
  };
}

if (roundFile) {
  // Tests must not see the argument that loaded this file.
  const ours = process.argv.findIndex((arg) => arg.endsWith(__filename));
  if (process.argv[ours] === __filename) process.argv.splice(ours - 1, 2);
  else if (ours > 0) process.argv.splice(ours, 1);

  const mocha = createRequire(realpathSync(process.argv[1]))('mocha');
  loadEachFile(mocha.Mocha || mocha.default || mocha, readRound(roundFile));
  const { Runner } = mocha;
  const { run } = Runner.prototype;
  Runner.prototype.run = function (...args) {
    Runner.prototype.run = run;
    listen(this, readRound(roundFile));
    return run.apply(this, args);
  };
}
