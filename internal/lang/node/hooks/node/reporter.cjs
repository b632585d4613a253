// A reporter for node:test that writes one line of JSON for each result.
'use strict';
const path = require('path');
const { fileURLToPath } = require('url');
const { leftOut, titled, recorder } = require('./shared.cjs');

function outcomeOf(type, { skip, todo }) {
  if (skip || todo) return 'skipped';
  return type === 'test:pass' ? 'passed' : 'failed';
}

module.exports = async function* report(events) {
  const round = globalThis[Symbol.for('agentfix.round')];
  const add = recorder(round.file);
  // The blocks that are open, each with its rank among those of its title. Results come in the order of definition.
  const blocks = [];
  const counts = new Map();
  const stderr = new Map();
  for await (const { type, data } of events) {
    const file = data.file?.startsWith('file:') ? fileURLToPath(data.file) : path.resolve(data.file || process.argv[1] || '');
    if (type === 'test:stderr') stderr.set(file, ((stderr.get(file) || '') + data.message).slice(-4096));
    if (type === 'test:start') {
      const key = JSON.stringify([file, blocks.slice(0, data.nesting), data.name]);
      counts.set(key, counts.has(key) ? counts.get(key) + 1 : 0);
      blocks.splice(data.nesting, Infinity, { title: data.name, rank: counts.get(key) });
    }
    if ((type !== 'test:pass' && type !== 'test:fail') || data.skip === leftOut) continue;

    const error = data.details?.error;
    const result = { outcome: outcomeOf(type, data), message: String(error?.cause?.stack || error || '') };
    if (data.nesting === 0 && path.resolve(data.name) === file) {
      // Node reports on a file only when it defined no tests, or failed outside them.
      if (result.outcome === 'failed') add({ id: file, path: file, outcome: 'broken', message: stderr.get(file) || result.message });
      else if (round.files.length === 0 || round.files.includes(file)) add({ id: file, path: file, ...result });
    } else if (data.details?.type !== 'suite' || (error && !['subtestsFailed', 'cancelledByParent'].includes(error.failureType))) {
      const open = blocks.slice(0, data.nesting + 1);
      if (error && data.line && !result.message.includes(file)) result.message += `\n${file}:${data.line}`;
      // A cancelled test has failed, unless a later round runs it.
      if (result.outcome === 'failed' && error?.failureType === 'cancelledByParent') Object.assign(result, { outcome: 'started', cancelled: true });
      add({ ...titled(file, open.map(({ title }) => title), open.map(({ rank }) => rank)), ...result });
    }
  }
};
