// Loaded into every Node process. It acts only in the outermost test runner, and in that runner's workers.
'use strict';
const fs = require('fs');
const path = require('path');

function usesNodeTest(script) {
  if (!process.allowedNodeEnvironmentFlags.has('--test-reporter')) return false;
  if (process.execArgv.includes('--test')) return true;
  return script !== '' && !script.includes('/node_modules/') && /['"]node:test['"]/.test(fs.readFileSync(script, 'utf8'));
}

function findRunner() {
  const entry = process.argv[1];
  const script = entry && fs.existsSync(entry) && fs.statSync(entry).isFile() ? fs.realpathSync(entry) : '';
  if (/\/(jest(-cli)?\/bin\/jest|react-scripts\/scripts\/test)\.js$/.test(script)) return 'jest';
  if (/\/vitest\/vitest\.mjs$/.test(script)) return 'vitest';
  if (/\/mocha\/bin\/_?mocha(\.js)?$/.test(script)) return 'mocha';
  return usesNodeTest(script) ? 'nodeTest' : undefined;
}

if (require('worker_threads').isMainThread) {
  if (process.env.AGENTFIX_REPORT === path.dirname(__dirname)) {
    const runner = findRunner();
    if (runner) {
      delete process.env.AGENTFIX_REPORT;
      process.exit(require('./runners.cjs')[runner]());
    }
  } else if (process.env.AGENTFIX_NODE_TEST) {
    require('./nodetest.cjs');
  } else if (process.env.AGENTFIX_JEST) {
    require('./jest.cjs');
  }
}
