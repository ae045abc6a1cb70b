// planguard doctor: what this machine offers, then a real run that must refuse a write.
import { existsSync, mkdtempSync, rmSync } from 'node:fs';
import { release, tmpdir } from 'node:os';
import { join } from 'node:path';
import { Failure, messageOf } from '../runtime/failure.ts';
import { runGuarded } from '../runtime/guarded.ts';
import { findWorkspace } from '../runtime/workspace.ts';
import { checkPlatform, landlockFault } from '../supervisor/faults.ts';

/** A check throws for a fault, and returns what it found. A note is no fault, but is worth knowing. */
type Finding = string | { note: string };

function checkSystem(): Finding {
  checkPlatform();
  return `Linux ${release()} on ${process.arch}, Node ${process.versions.node}`;
}

async function checkLandlock(): Promise<Finding> {
  const { hasScopes, landlockVersion } = await import('../linux/landlock.ts');
  const version = landlockVersion();
  if (version < 1) throw new Failure(landlockFault(-version));
  return `version ${version}; signals are confined by ${hasScopes(version) ? 'Landlock and the broker' : 'the broker'}`;
}

async function checkRules(): Promise<Finding> {
  const { loadRules } = await import('../rules/load.ts');
  const { rules } = await loadRules({ workspace: findWorkspace(), files: [] });
  return `modes: ${rules.modes.join(', ')}`;
}

async function checkGuard(): Promise<Finding> {
  const workspace = mkdtempSync(join(tmpdir(), 'planguard-doctor-'));
  const writes = async (mode: string): Promise<boolean> => {
    const { status, stderr } = await runGuarded(['/bin/sh', '-c', `(: > ${mode}.txt) 2>/dev/null; true`], {
      workspace,
      mode,
    });
    if (status !== 0)
      throw new Failure(
        stderr
          .toString()
          .trim()
          .replace(/^planguard: /, '') || `a trial run ended with status ${status}`,
      );
    return existsSync(join(workspace, `${mode}.txt`));
  };
  try {
    if (await writes('ask'))
      throw new Failure('a trial write landed in ask mode. Look for a rule that allows it: `planguard rules list`.');
    if (!(await writes('agent')))
      throw new Failure('a trial write failed in agent mode. Look for a rule that denies it: `planguard rules list`.');
    return 'a trial write was refused in ask mode and landed in agent mode';
  } finally {
    rmSync(workspace, { recursive: true, force: true });
  }
}

async function checkDescriptors(): Promise<Finding> {
  const { canCopyDescriptors } = await import('../broker/borrow.ts');
  if (canCopyDescriptors) return "a refusal's explanation reaches any stderr";
  return {
    note: 'pidfd_getfd is denied, as in a default container. The guard holds, but a command whose stderr is a socket gets no explanation.',
  };
}

async function checkTerminal(): Promise<Finding> {
  const [{ loadSettings }, { keysTakenByTmux }] = await Promise.all([
    import('../rules/load.ts'),
    import('../terminal/tmux.ts'),
  ]);
  (await import('../terminal/streams.ts')).openPty();
  const taken = await keysTakenByTmux((await loadSettings()).keys);
  return taken.length > 0 ? { note: taken.join(' ') } : 'a pseudo-terminal opens, and no key is known to be taken';
}

function checkPrograms(): Finding {
  const folders = (process.env.PATH ?? '').split(':');
  const missing = ['bash', 'git'].filter((name) => !folders.some((folder) => existsSync(join(folder, name))));
  if (missing.length === 0) return 'bash and git are installed';
  return {
    note: `install ${missing.join(' and ')}: worktrees, proposed commits and a plan's checks need bash and git.`,
  };
}

const CHECKS: Record<string, () => Finding | Promise<Finding>> = {
  system: checkSystem,
  Landlock: checkLandlock,
  rules: checkRules,
  guard: checkGuard,
  refusals: checkDescriptors,
  terminal: checkTerminal,
  programs: checkPrograms,
};

/** Stops at the first fault, as each check builds on those before it. */
export async function doctor(): Promise<void> {
  for (const [name, check] of Object.entries(CHECKS)) {
    const print = (mark: string, text: string): void => console.log(`${mark.padEnd(5)} ${name.padEnd(9)} ${text}`);
    try {
      const finding = await check();
      if (typeof finding === 'string') print('ok', finding);
      else print('note', finding.note);
    } catch (error) {
      print('FAIL', messageOf(error));
      process.exitCode = 125;
      return;
    }
  }
}
