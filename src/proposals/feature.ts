import { escapeGlob } from '../policy/globs.ts';
import { loadRules } from '../rules/load.ts';
import { Failure } from '../runtime/failure.ts';
import type { Feature, RunSetup } from '../runtime/run.ts';
import { plainLine } from '../text/plain.ts';
import { dataFolder, type FixedLines, readProposal } from './proposal.ts';

async function enterProposal(setup: RunSetup, fixed: FixedLines[]): Promise<void> {
  const { id, options, policyInput } = setup;
  const [{ beginProposal, takeOverProposal }, { enterCopy }] = await Promise.all([
    import('./begin.ts'),
    import('./launch.ts'),
  ]);
  if (options.resume !== undefined && readProposal(options.resume)) takeOverProposal(id, options.resume);
  else if (options.mode === undefined && options.only.length === 0 && !options.gated) policyInput.mode = 'agent';
  const proposal = readProposal(id) ?? (await beginProposal(setup, fixed));
  enterCopy(setup, proposal);
  setup.log({ kind: 'proposal', path: proposal.copy, reason: 'works on a private copy', detail: { event: 'started' } });
}

async function enterWorktree(setup: RunSetup, name: string): Promise<void> {
  const tree = await (await import('./worktree.ts')).openWorktree(setup, name);
  (await import('./launch.ts')).enterWorktree(setup, tree);
  // The user may later start a run there, which must not take the agent's word for the rules. A bad file stops that run.
  await loadRules({ workspace: tree, reuses: true }).catch(() => {});
  setup.log({
    kind: 'proposal',
    path: tree,
    reason: `works in the worktree ${name}`,
    detail: { event: 'worktree', name },
  });
}

export const proposalsFeature: Feature = {
  async prepare(setup) {
    const { options, launch, policyInput } = setup;
    policyInput.places.readOnlyTrees.push(dataFolder('proposals'));
    const only =
      options.only.length > 0
        ? (await import('./only.ts')).parseOnly(options.only, launch.cwd, setup.workspace)
        : undefined;
    const isResumed = options.resume !== undefined && readProposal(options.resume) !== undefined;
    const proposes = options.propose || options.gated || isResumed || Boolean(only?.fixed.length);
    if (proposes && options.worktree !== undefined) {
      throw new Failure('--worktree does not go with --propose, --gated or a range of lines. Choose one.');
    }
    if (proposes) await enterProposal(setup, only?.fixed ?? []);
    else if (options.worktree !== undefined) await enterWorktree(setup, options.worktree);
    if (only) policyInput.scope.only = only.globs.map((glob) => `${escapeGlob(policyInput.places.workspace)}/${glob}`);
  },

  start({ options, policyInput, workspace, ui }) {
    if (policyInput.places.workspace === workspace) return;
    ui.setStatus('tree', options.worktree === undefined ? 'proposal' : `worktree ${options.worktree}`);
  },

  finish({ id, options, policyInput, workspace }) {
    const tree = policyInput.places.workspace;
    if (tree === workspace) return undefined;
    if (options.worktree !== undefined) return [`The worktree ${options.worktree} is at ${plainLine(tree)}`];
    return [
      `Proposal ${id} is waiting: \`planguard diff\` shows it, \`planguard apply\` takes it, \`planguard discard\` drops it.`,
    ];
  },
};
