// Loaded into node:test's runner and its test files. Notes which test is running, and leaves out those not wanted.
'use strict';
const { createHook } = require('async_hooks');
const { readFileSync, realpathSync } = require('fs');
const { basename, extname } = require('path');
const { fileURLToPath } = require('url');
const { names, leftOut, keyOf, titled, recorder, readRound } = require('./shared.cjs');

const looksLikeTest = /[._-](test|spec)\.\w+$|\/test[^/]*$/;
const round = readRound(process.env.AGENTFIX_NODE_TEST);
const isFirst = process.ppid === round.parent;
if (isFirst) globalThis[Symbol.for('agentfix.round')] = round;

if (!isFirst || !process.execArgv.includes('--test')) {
  delete process.env.AGENTFIX_NODE_TEST;
  if (isFirst || process.env.NODE_TEST_CONTEXT) watch(realpathSync(process.argv[1]));
}

function watch(file) {
  const add = recorder(round.file);
  const skip = new Set(round.skip);
  // A test's path is where it is defined, which may be a module that this file loads.
  const mayLoad = (name) => readFileSync(file, 'utf8').includes(basename(name, extname(name))) || !looksLikeTest.test(name);
  if (!isFirst && round.files.length > 0 && !round.files.some((name) => name === file || (round.skip.length === 0 && mayLoad(name)))) process.exit(0);

  const lineage = (test) => (test.parent ? [...lineage(test.parent), test] : []);
  const rank = (test) => Math.max(0, test.parent.subtests.filter(({ name }) => name === test.name).indexOf(test));
  const describe = (test) => {
    const where = test.loc?.file?.startsWith('file:') ? fileURLToPath(test.loc.file) : test.loc?.file || file;
    const record = titled(where, lineage(test).map(({ name }) => name), lineage(test).map(rank));
    return { ...record, message: test.loc ? `${record.path}:${test.loc.line}` : '', entry: file };
  };
  // Subtests may build on each other, so those of a chosen test all run.
  const isSubtest = (test) => test.parent.parent && test.parent.constructor.name === 'Test';
  const chosen = (test, { name }) => names.length === 0 || isSubtest(test) || names.some((wanted) => name.every((title, i) => title === wanted[i]));

  const rest = { id: `the rest of ${file}` };
  let root;
  const allRan = (test) => test.subtests.every((child) => child.endTime !== null || (child.subtests.length > 0 && allRan(child)));
  process.once('beforeExit', () => root && add({ ...rest, outcome: 'closed' }));
  process.once('exit', () => root && allRan(root) && add({ ...rest, outcome: 'closed' }));

  function patch(prototype) {
    const { run } = prototype;
    prototype.run = async function (...args) {
      if (this.constructor.name !== 'Test' || !this.parent?.subtests) return run.apply(this, args);
      if (!root) add({ ...rest, outcome: 'opened' });
      root = lineage(this)[0].parent;
      const record = describe(this);
      if (skip.has(keyOf(record)) || !chosen(this, record)) {
        Object.assign(this, { fn() {}, skipped: true, message: leftOut });
        return run.apply(this, args);
      }
      add({ ...record, outcome: 'started' });
      // Node starts the next test before this one's run returns.
      const { postRun } = this;
      this.postRun = (...more) => {
        if (!/still pending/.test(this.error?.message)) add({ ...record, outcome: 'ended' });
        return postRun.apply(this, more);
      };
      return run.apply(this, args);
    };
  }

  // Node does not export the class of its tests, but each is an asynchronous resource.
  const hook = createHook({
    init(_, type, __, resource) {
      if (type !== 'Test' || resource.constructor.name !== 'Test' || typeof resource.run !== 'function') return;
      hook.disable();
      patch(Object.getPrototypeOf(resource));
    },
  }).enable();
}
