// Loaded into Jest and its workers. A test that calls process.exit fails, and takes nothing down.
'use strict';
const { appendFileSync } = require('fs');

const { parent, given, exits } = JSON.parse(process.env.AGENTFIX_JEST);
const isMain = process.ppid === parent;

if (isMain) {
  // Jest reads its arguments at once. Tests that run in its process must not see ours.
  setImmediate(() => process.argv.splice(2, Infinity, ...given));
}

if (isMain || /\/jest-worker\//.test(process.argv[1])) {
  const { exit } = process;
  process.exit = function (code) {
    const error = new Error(`The test called process.exit(${code === undefined ? '' : code})`);
    // Jest gives tests a process.exit of its own, which calls this one.
    if (!/\/jest-runner\//.test(error.stack.split('\n')[2])) return exit.call(process, code);
    appendFileSync(exits, error.message + '\n');
    throw error;
  };
} else {
  delete process.env.AGENTFIX_JEST;
}
