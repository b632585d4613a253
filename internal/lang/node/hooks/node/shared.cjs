// What the hooks for Node's runners have in common.
'use strict';
const fs = require('fs');
const path = require('path');

// Tests replace these with mocks.
const { openSync, writeSync, readFileSync } = fs;
const { stringify } = JSON;

const hooks = path.dirname(__dirname);
const setting = (name) => readFileSync(path.join(hooks, name), 'utf8');
const files = setting('only').split('\n').filter(Boolean);
const names = JSON.parse(setting('names'));

// Returns a function that appends a record to the file.
function recorder(file) {
  const descriptor = openSync(file, 'a');
  return (record) => writeSync(descriptor, stringify(record) + '\n');
}

module.exports = {
  hooks,
  files,
  names,
  recorder,
  narrowed: files.length + names.length > 0,
  // The reason for which node:test skips a test that this round leaves out.
  leftOut: 'not in this run',
  note: (line) => fs.appendFileSync(path.join(hooks, 'journal'), line + '\n'),
  keyOf: ({ id, place }) => stringify([id, place]),
  titled: (file, name, place) => ({ id: [file, ...name].join(' > '), name, path: file, place }),
  // What the process that starts a runner tells it: where to write, and which tests and files to leave out.
  readRound: (file) => JSON.parse(readFileSync(file, 'utf8')),
};
