// The role of a process after an exec. Whatever is in doubt is a command.
import type { Caller, Exec, PluginHost } from '../broker/plugin.ts';
import { isBelow, nameOf } from '../policy/paths.ts';
import type { Role } from '../policy/types.ts';
import { createChain } from './chain.ts';
import type { AgentsConfig } from './config.ts';
import { type ExecView, predatesRun, viewOf } from './exec-view.ts';
import { isAmong, packageOf, programName } from './programs.ts';
import { startsRelay } from './relay-plugin.ts';
import { untouchedCheck } from './untouched.ts';

export interface Roles {
  after(caller: Caller, exec: Exec): Role;
  /** The name under which the agent really started, once, when the command did not tell it. */
  takeNewNames(): string[] | undefined;
  /** Does the one-time work of `after` ahead. */
  warmUp(): void;
}

const MOST_NAMES = 16;
/** With another, such as `--rcfile`, a shell may run more than its line. */
const PLAIN_OPTION = /^-[cfil]+$|^--(login|noprofile|norc)$/;

export function createRoles(host: PluginHost, config: AgentsConfig): Roles {
  const { launchers, helpers, desktop } = config.common;
  const afterLauncher = createChain(config);
  /** The agent's scripts, and the npm packages that it came from. */
  const [scripts, packages] = [new Set<string>(), new Set<string>()];
  let newNames: string[] | undefined;

  const isUntouched = untouchedCheck(host);

  function noteAgent({ request }: Exec, view: ExecView): void {
    if (view.script) scripts.add(view.script);
    const source = packageOf(view.script ?? (view.kind === 'binary' ? request.realPath : ''));
    if (source) packages.add(source.folder);
    const { names, profile } = config.identity;
    const isNamed = view.kind === 'binary' || view.script !== undefined;
    if (!profile && isNamed && !names.includes(view.names[0] ?? '') && names.length < MOST_NAMES) newNames = view.names;
  }

  function isOwnProgram(caller: Caller, exec: Exec, view: ExecView): boolean {
    const { realPath, argv } = exec.request;
    const file = view.script ?? realPath;
    const isOwnPackage = [...packages].some((folder) => isBelow(file, folder) || file.startsWith(`${folder}-`));
    if (view.kind === 'interpreter') return view.script !== undefined && (scripts.has(file) || isOwnPackage);
    if (view.kind === 'shell') return false;
    // One binary can be several programs, told apart by argv[0].
    const called = programName(argv[0] ?? '');
    const { names } = config.identity;
    if (realPath === caller.program) return ['exe', nameOf(realPath), programName(realPath), ...names].includes(called);
    if (isOwnPackage) return names.some((name) => called.startsWith(name));
    return names.includes(programName(realPath)) && predatesRun(realPath);
  }

  function isItself(caller: Caller, exec: Exec, view: ExecView): boolean {
    if (!isOwnProgram(caller, exec, view)) return false;
    // Last, as the environment is slow to read.
    const variable = view.kind === 'binary' && config.identity.profile?.other_program?.variable;
    return !variable || !exec.env.some((entry) => entry.startsWith(`${variable}=`));
  }

  function isEditor({ request }: Exec, { names, argv }: ExecView): boolean {
    const { variables, temp } = host.policyInput.places;
    return [variables.VISUAL, variables.EDITOR].some((editor) => {
      const [program = '', ...options] = editor?.trim().split(/\s+/) ?? [];
      const isAsSet = names[0] === programName(program) && argv.slice(1, -1).join(' ') === options.join(' ');
      return isAsSet && isBelow(request.argv.at(-1) ?? '', temp);
    });
  }

  function isHousekeeping(caller: Caller, exec: Exec, view: ExecView): boolean {
    const { helpers: programs = [], helper_scripts = [], command_marker } = config.identity.profile ?? {};
    if (command_marker !== undefined && caller.argv[1] === command_marker) return false;
    const { line } = view;
    if (line !== undefined) {
      if (!view.argv.slice(1, view.argv.indexOf(line, 1)).every((word) => PLAIN_OPTION.test(word))) return false;
      return config.hookLines.includes(line) || helper_scripts.some((source) => new RegExp(source).test(line));
    }
    const name = nameOf(exec.request.path);
    return isAmong(name, programs) || isAmong(name, desktop.programs) || isEditor(exec, view);
  }

  function afterHelper(caller: Caller, exec: Exec): Role {
    const isConfigurable = (path: string) => isAmong(nameOf(path), helpers.configurable);
    if (isConfigurable(caller.program) && !isConfigurable(exec.request.path)) return 'command';
    return isUntouched(exec.request) ? 'helper' : 'command';
  }

  return {
    after(caller, exec) {
      if (caller.role === 'helper') return afterHelper(caller, exec);
      if (caller.role !== 'launcher' && caller.role !== 'agent') return 'command';
      if (startsRelay(exec, config.relays)) return 'helper';
      const view = viewOf(exec.request, launchers);
      if (caller.role === 'launcher') {
        const role = afterLauncher(caller, exec, view);
        if (role === 'agent') noteAgent(exec, view);
        return role;
      }
      if (isItself(caller, exec, view)) return 'agent';
      return isHousekeeping(caller, exec, view) && isUntouched(exec.request) ? 'helper' : 'command';
    },
    warmUp: () => void isUntouched({ path: '/bin/sh', realPath: '' }),
    takeNewNames() {
      const names = newNames;
      newNames = undefined;
      return names;
    },
  };
}
