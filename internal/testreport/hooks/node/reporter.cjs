// A reporter for node:test that writes one line of JSON for each result.
'use strict';
const path = require('path');
const { fileURLToPath } = require('url');

function outcomeOf(type, { skip, todo }) {
  if (skip || todo) return 'skipped';
  return type === 'test:pass' ? 'passed' : 'failed';
}

module.exports = async function* report(events) {
  // The titles of the blocks that are open. Results come in the order of definition.
  const titles = [];
  const stderr = new Map();
  for await (const { type, data } of events) {
    const file = data.file?.startsWith('file:') ? fileURLToPath(data.file) : path.resolve(data.file || process.argv[1] || '');
    if (type === 'test:stderr') stderr.set(file, ((stderr.get(file) || '') + data.message).slice(-4096));
    if (type === 'test:start') titles.splice(data.nesting, Infinity, data.name);
    if (type !== 'test:pass' && type !== 'test:fail') continue;

    const error = data.details?.error;
    const record = { id: file, path: file, outcome: outcomeOf(type, data), message: String(error?.cause?.stack || error || '') };
    if (data.nesting === 0 && path.resolve(data.name) === file) {
      // Node reports on a file only when it defined no tests, or failed outside them.
      if (record.outcome === 'failed') Object.assign(record, { outcome: 'broken', message: stderr.get(file) || record.message });
    } else if (data.details?.type === 'suite' && (!error || error.failureType === 'subtestsFailed')) {
      continue;
    } else {
      record.name = [...titles.slice(0, data.nesting), data.name];
      record.id = [file, ...record.name].join(' > ');
    }
    yield JSON.stringify(record) + '\n';
  }
};
