// The user's acceptance of the workspace's rules file. Only `rules trust` and the panel come here.
import { isStrict } from '../policy/rulebook.ts';
import { workspaceRulesFile } from '../runtime/folders.ts';
import type { Run } from '../runtime/run.ts';
import { formatRule } from './format.ts';
import { holdOnly, listHeld } from './held.ts';
import { loadRules } from './load.ts';
import { fileFailure } from './text-file.ts';
import { recordTrust, revokeTrust } from './trust.ts';

export interface Acceptance {
  /** Whether there is a file. */
  exists: boolean;
  /** What accepting it loosens, as TOML with headings. */
  changes: string;
  /** Accepts the content that `changes` describes, whatever the file holds by now. */
  accept(): void;
}

export async function prepareAcceptance(workspace: string): Promise<Acceptance> {
  const file = workspaceRulesFile(workspace);
  const { files } = await loadRules({ workspace, asAccepted: true });
  const [present, otherSide] = files.filter(({ origin }) => origin === 'workspace');
  if (otherSide) throw fileFailure(file, 'it has a merge conflict. Resolve that first.');
  if (!present && listHeld(workspace).length === 0)
    throw fileFailure(file, 'there is no such file to trust. `planguard rules init --project` writes one.');
  // This is also the way out when a held version no longer loads.
  const dropped = await loadRules({ workspace }).then(
    ({ pending }) => pending.dropped.map(formatRule),
    () => ['# Those of its earlier versions, which do not load\n'],
  );
  const { rules = [], modes = [], programs = [], lockfiles = [], tempNames } = present ?? {};
  const names = [...(tempNames?.sure ?? []), ...(tempNames?.likely ?? [])];
  const added = [
    // In a read-only mode, a prompt asks where the mode would refuse.
    ...rules.filter((rule) => !isStrict(rule) || rule.effect === 'prompt').map(formatRule),
    ...modes.map(({ name, parent }) => `[modes.${name}]\nextends = "${parent}"\n`),
    ...programs.map(({ origin: _origin, name, ...how }) => `# [programs.${name}] ${JSON.stringify(how)}\n`),
    ...lockfiles.map(([manifest, locks]) => `# [lockfiles] ${manifest}: ${locks.join(', ')}\n`),
    ...(names.length > 0 ? [`# [temp_names] ${names.join(', ')}\n`] : []),
  ];
  const section = (title: string, tables: string[]) => (tables.length > 0 ? [`# ${title}`, ...tables] : []);
  return {
    exists: present !== undefined,
    changes: [...section('No longer in force:', dropped), ...section('In force:', added)].join('\n'),
    accept() {
      if (present) recordTrust(workspace, present.text);
      else revokeTrust(workspace);
      holdOnly(workspace, present?.text);
    },
  };
}

export async function offerAcceptance(run: Run): Promise<void> {
  const { changes, exists, accept } = await prepareAcceptance(run.workspace);
  const answer = await run.ui.choose({
    title: exists ? 'Trust .planguard/rules.toml?' : 'Accept that .planguard/rules.toml is gone?',
    body: ['The agent can write this file. If you accept:', '', changes.trimEnd()],
    choices: [
      { id: 'no', key: 'n', label: 'No, keep the rules as they are' },
      { id: 'yes', key: 'y', label: 'Yes, loosen the rules' },
    ],
    expires: false,
  });
  if (answer !== 'yes') return;
  accept();
  run.log({ kind: 'rules', reason: 'The user trusted .planguard/rules.toml', detail: { event: 'trusted' } });
}
