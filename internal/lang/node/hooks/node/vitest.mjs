// A reporter for Vitest that tells of errors outside any test, which its JSON leaves out.
import { writeFileSync } from 'node:fs';

const hooks = /--require=(\S+)\/node\/hook\.cjs/.exec(process.env.NODE_OPTIONS || '');

export default class {
  onFinished(_, errors = []) {
    if (errors.length > 0 && hooks) writeFileSync(`${hooks[1]}/marks/errors.${process.ppid}`, '');
  }

  onTestRunEnd(modules, errors) {
    this.onFinished(modules, errors);
  }
}
