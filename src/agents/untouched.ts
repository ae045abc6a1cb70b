// Whether a program is one that no mode lets the run write. An agent starts the same few hundreds of times.
import type { PluginHost } from '../broker/plugin.ts';
import type { CommandRequest, Policy } from '../policy/types.ts';
import { createReach } from '../trust/own-files.ts';

const MOST_REMEMBERED = 256;

export function untouchedCheck(host: PluginHost): (request: Pick<CommandRequest, 'path' | 'realPath'>) => boolean {
  // Only a yes is kept: what the run can't change stays as it is until the policy changes.
  const remembered = new WeakMap<Policy, Set<string>>();
  return ({ path, realPath }) => {
    const known = remembered.get(host.policy) ?? new Set();
    remembered.set(host.policy, known);
    const [named, key] = [path.startsWith('/proc/') ? realPath : path, `${path}\0${realPath}`];
    if (known.has(key)) return true;
    const found = createReach(host.policy, host.policyInput, '/').ownFile(named);
    if (found === realPath && known.size < MOST_REMEMBERED) known.add(key);
    return found !== undefined;
  };
}
