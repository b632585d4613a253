// Loaded into every Node process. It acts only in the outermost test runner.
'use strict';
const fs = require('fs');
const path = require('path');

const hooks = path.dirname(__dirname);
const output = (format) => path.join(hooks, 'out', `${format}.${process.pid}`);
const chosen = () => fs.readFileSync(path.join(hooks, 'only'), 'utf8').split('\n').filter(Boolean);
const hasFlag = (args, flag) => args.some((arg) => arg.startsWith(flag));

function addArguments(...args) {
  const end = process.argv.indexOf('--');
  process.argv.splice(end < 0 ? process.argv.length : end, 0, ...args);
}

function jest() {
  if (hasFlag(process.argv, '--outputFile')) return;
  // Jest reads its arguments at once. Tests that run in its process must not see ours.
  const original = [...process.argv];
  setImmediate(() => process.argv.splice(0, Infinity, ...original));
  const patterns = chosen().map((file) => file.replace(/[^\w/-]/g, '.'));
  addArguments('--json', `--outputFile=${output('jest')}`);
  if (patterns.length > 0) addArguments('--passWithNoTests', ...patterns);
}

function vitest() {
  if (hasFlag(process.argv, '--outputFile')) return;
  const files = chosen();
  if (files.length > 0) addArguments(...(hasFlag(process.argv, '--passWithNoTests') ? [] : ['--passWithNoTests=true']), ...files);
  if (!hasFlag(process.argv, '--reporter')) addArguments('--reporter=default');
  addArguments('--reporter=json', `--outputFile.json=${output('jest')}`);
}

// Reporters can only be named when Node starts, so it is started again.
function nodeTest() {
  const given = [...process.execArgv, ...(process.env.NODE_OPTIONS || '').split(' ')];
  const flags = [];
  if (!hasFlag(given, '--test-reporter')) flags.push('--test-reporter=spec');
  if (!hasFlag(given, '--test-reporter-destination')) flags.push('--test-reporter-destination=stdout');
  flags.push(`--test-reporter=${path.join(__dirname, 'reporter.cjs')}`, `--test-reporter-destination=${output('records')}`);
  const args = [...process.execArgv, ...flags, ...process.argv.slice(1)];
  const { status } = require('child_process').spawnSync(process.execPath, args, { stdio: 'inherit' });
  process.exit(status === null ? 1 : status);
}

function usesNodeTest(script) {
  if (!process.allowedNodeEnvironmentFlags.has('--test-reporter')) return false;
  if (process.execArgv.includes('--test')) return true;
  return script !== '' && !script.includes('/node_modules/') && /['"]node:test['"]/.test(fs.readFileSync(script, 'utf8'));
}

function findRunner() {
  const entry = process.argv[1];
  const script = entry && fs.existsSync(entry) && fs.statSync(entry).isFile() ? fs.realpathSync(entry) : '';
  if (/\/(jest(-cli)?\/bin\/jest|react-scripts\/scripts\/test)\.js$/.test(script)) return jest;
  if (/\/vitest\/vitest\.mjs$/.test(script)) return vitest;
  if (/\/mocha\/bin\/_?mocha(\.js)?$/.test(script)) return mocha;
  return usesNodeTest(script) ? nodeTest : undefined;
}

function mocha() {
  process.env.AGENTFIX_REPORT_MOCHA = output('records');
  addArguments('--require', path.join(__dirname, 'mocha.cjs'));
}

if (process.env.AGENTFIX_REPORT === hooks) {
  const runner = findRunner();
  if (runner) {
    delete process.env.AGENTFIX_REPORT;
    runner();
  }
}
