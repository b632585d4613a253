// Each runner is started again as a child, so that it can be outlived. The functions return the status for its wrapper.
'use strict';
const { spawnSync } = require('child_process');
const fs = require('fs');
const { constants } = require('os');
const path = require('path');
const { hooks, files, names, narrowed, note, keyOf, recorder } = require('./shared.cjs');

const maxRounds = 25;
const given = process.argv.slice(2);
const hasFlag = (args, ...flags) => args.some((arg) => flags.some((flag) => arg.startsWith(flag)));
const isRed = ({ outcome }) => outcome === 'failed' || outcome === 'broken';
const unique = `${process.pid}.${Date.now()}`;

function output(format) {
  note(`run ${format}.${unique}`);
  return path.join(hooks, 'out', `${format}.${unique}`);
}

function start({ flags = [], args = given, env }) {
  const all = [...process.execArgv, ...flags, ...process.argv.slice(1, 2), ...args];
  const { status, signal } = spawnSync(process.execPath, all, { stdio: 'inherit', env: { ...process.env, ...env } });
  return status === null ? 128 + (constants.signals[signal] || 0) : status;
}

function withArguments(args, added) {
  const end = args.includes('--') ? args.indexOf('--') : args.length;
  return [...args.slice(0, end), ...added, ...args.slice(end)];
}

// A runner that has reported its failures succeeds, so that its wrapper goes on.
function mask(status) {
  note(`masked ${status || 1}`);
  return 0;
}

function died(runner, status) {
  if (status !== 0) recorder(output('records'))({ id: `the tests of a ${runner} run that ended without a report`, outcome: 'died' });
  return status;
}

function parse(text) {
  try {
    return JSON.parse(text);
  } catch {
    return undefined;
  }
}

const read = (file) => (fs.existsSync(file) ? fs.readFileSync(file, 'utf8') : '');
const readRecords = (file) => read(file).split('\n').map(parse).filter(Boolean);

// The arguments for Jest and Vitest: no bail, and the chosen files and titles unless the command has its own.
function choosing(filePatterns) {
  const isBail = (arg) => arg === '-b' || arg === '--bail';
  const args = given.filter((arg, i) => !isBail(arg) && !arg.startsWith('--bail=') && !(isBail(given[i - 1]) && /^\d+$/.test(arg)));
  const takesValue = /^(-c|-w|--(config|maxWorkers|reporters?|env|environment|root|rootDir|project|pool|testTimeout))$/;
  const isPath = (arg, i) => !/^(-|run$)/.test(arg) && !takesValue.test(args[i - 1]);
  const added = ['--bail=0'];
  if (!args.some(isPath) && !hasFlag(args, '--testPathPattern')) added.push(...filePatterns);
  if (names.length > 0 && !hasFlag(args, '-t', '--testNamePattern')) {
    const titles = names.map((name) => name[name.length - 1].trim().replace(/[\\^$.*+?()[\]{}|]/g, '\\$&'));
    added.push(`--testNamePattern=(${titles.join('|')})\\s*$`);
  }
  if (narrowed && !hasFlag(args, '--passWithNoTests')) added.push('--passWithNoTests=true');
  return withArguments(args, added);
}

// The status after a run that wrote Jest's JSON.
function settle(runner, report, status) {
  if (!report) return died(runner, status);
  if (status === 0) return 0;
  if (report.testResults.some((file) => file.status === 'failed')) return mask(status);
  if (narrowed) return 0;
  return report.testResults.length === 0 ? mask(status) : status;
}

function jest() {
  if (hasFlag(given, '--outputFile')) return start({});
  const file = output('jest');
  const exits = path.join(hooks, 'marks', `exits.${unique}`);
  const args = withArguments(choosing(files.map((name) => name.replace(/[^\w/-]/g, '.'))), ['--json', `--outputFile=${file}`]);
  const status = start({ args, env: { AGENTFIX_JEST: JSON.stringify({ parent: process.pid, given, exits }) } });
  const text = read(file);
  // The tests caught what stood in for the end of their process.
  if (read(exits).split('\n').some((place) => place && !text.includes(place))) return status || 1;
  return settle('Jest', parse(text), status);
}

function vitest() {
  if (hasFlag(given, '--outputFile')) return start({});
  const file = output('vitest');
  const errors = path.join(hooks, 'marks', `errors.${process.pid}`);
  const reporters = hasFlag(given, '--reporter') ? [] : ['--reporter=default'];
  reporters.push('--reporter=json', `--outputFile.json=${file}`, `--reporter=${path.join(__dirname, 'vitest.mjs')}`);
  const status = start({ args: withArguments(choosing(files), reporters) });
  const report = parse(read(file));
  return report && fs.existsSync(errors) ? status : settle('Vitest', report, status);
}

// The tests that started in these records and did not end.
function unfinished(records) {
  const running = new Map();
  for (const record of records) {
    if (record.outcome === 'started' && !record.cancelled) running.set(keyOf(record), record);
    if (record.outcome === 'ended') running.delete(keyOf(record));
  }
  return [...running.values()];
}

// Runs until no test takes the process down. After each round, plan returns the next one, if any.
function inRounds(runner, variable, options, plan) {
  const file = output('records');
  const roundFile = path.join(hooks, 'marks', `round.${unique}`);
  const add = recorder(file);
  let round = { skip: [], files };
  let status = 0;
  for (let count = 0, seen = 0; round && count < maxRounds; count++) {
    fs.writeFileSync(roundFile, JSON.stringify({ ...round, file, parent: process.pid }));
    status = start({ ...options, env: { [variable]: roundFile } });
    const records = readRecords(file).slice(seen);
    const blame = (test) => {
      const message = `The test ended its process, or never ended.\n${test.message || ''}`;
      process.stderr.write(`\nagentfix: ${test.id}: ${message}\n`);
      add({ ...test, outcome: 'failed', message });
    };
    round = plan({ round, records, add, blame });
    seen = readRecords(file).length;
  }
  const records = readRecords(file);
  if (records.length === 0) return died(runner, status);
  if (records.some(isRed)) return mask(status);
  return narrowed ? 0 : status;
}

function mocha() {
  const args = withArguments(given, ['--require', path.join(__dirname, 'mocha.cjs')]);
  return inRounds('Mocha', 'AGENTFIX_MOCHA', { args }, ({ round, records, blame }) => {
    const running = unfinished(records);
    running.forEach(blame);
    const tried = records.filter(({ outcome }) => outcome === 'started').map(keyOf);
    const stopped = running.length > 0 || records.some(({ aborted }) => aborted);
    return stopped && tried.length > 0 ? { ...round, skip: [...round.skip, ...tried] } : undefined;
  });
}

function nodeTest() {
  // A file that some tool starts through run() would report only to that tool, which then goes by its exit status.
  delete process.env.NODE_TEST_CONTEXT;
  const options = [...process.execArgv, ...(process.env.NODE_OPTIONS || '').split(' ')];
  const flags = [];
  if (!hasFlag(options, '--test-reporter')) flags.push('--test-reporter=spec');
  if (!hasFlag(options, '--test-reporter-destination')) flags.push('--test-reporter-destination=stdout');
  flags.push(`--test-reporter=${path.join(__dirname, 'reporter.cjs')}`, '--test-reporter-destination=stderr');
  // A file's results may die with it, so all its tests run again, but for the culprits.
  return inRounds('node:test', 'AGENTFIX_NODE_TEST', { flags }, ({ round, records, add, blame }) => {
    const running = unfinished(records);
    const crashed = [...new Set(running.map((test) => test.entry))];
    const skip = [...round.skip];
    for (const file of crashed) {
      const culprit = running.filter((test) => test.entry === file).pop();
      const around = (test) => test.name.every((title, i) => title === culprit.name[i]);
      for (const test of running.filter((other) => other.entry === file)) {
        if (around(test)) blame(test);
        else add({ ...test, outcome: 'ended' });
      }
      add({ id: file, outcome: 'withdrawn' });
      skip.push(keyOf(culprit));
    }
    return crashed.length > 0 ? { skip, files: crashed } : undefined;
  });
}

module.exports = { jest, vitest, mocha, nodeTest };
