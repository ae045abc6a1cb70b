import { counted } from '../audit/describe.ts';
import { readRecords } from '../audit/reader.ts';
import { WatchMap } from '../planting/map.ts';
import type { PolicyInput } from '../policy/input.ts';
import { formatRule } from '../rules/format.ts';
import { appendRules } from '../rules/remember.ts';
import { userRulesFile } from '../rules/sources.ts';
import { type Suggestions, suggestRules } from '../rules/suggest.ts';
import { callRun } from '../runtime/channel.ts';
import { INSIDE_VARIABLE } from '../runtime/names.ts';
import { isLive, type RunInfo, runFolder } from '../runtime/runs.ts';
import { plainLine } from '../text/plain.ts';
import { scriptRequest } from '../trust/program.ts';
import { OwnPrograms } from '../trust/unguarded.ts';
import { pickRun } from './pick-run.ts';
import { requireOutside } from './rules-actions.ts';
import { policyInputFor } from './rules-input.ts';

const SHOWN_REFUSALS = 3;

function commented({ draft, refused }: Suggestions['rules'][number]): string {
  const more = refused.length > SHOWN_REFUSALS ? [`and ${refused.length - SHOWN_REFUSALS} more`] : [];
  return (
    [...refused.slice(0, SHOWN_REFUSALS), ...more].map((text) => `# refused: ${text}\n`).join('') + formatRule(draft)
  );
}

/** A live run also knows its `--rules` files. What the user allowed only for that run is still worth a rule. */
async function currentInput(run: RunInfo): Promise<PolicyInput> {
  if (!isLive(run) || process.env[INSIDE_VARIABLE]) return policyInputFor({ workspace: run.workspace });
  await callRun(run, 'flush');
  return { ...(await callRun(run, 'rules.input')), allowances: [] };
}

export async function suggest(
  words: string[],
  options: { run?: string; save?: boolean; network?: boolean },
): Promise<void> {
  if (options.save) requireOutside();
  const run = await pickRun(options.run);
  const input = await currentInput(run);
  const records = readRecords(runFolder(run.id), '"decision":"deny"');
  const [own, watches] = [new OwnPrograms([run.workspace]), new WatchMap(input, false)];
  const { rules, left } = suggestRules(records, input, {
    workspace: run.workspace,
    network: options.network ?? false,
    scriptOf: scriptRequest,
    isOwn: (program) => own.find(program) !== undefined,
    isWatched: (path) =>
      watches
        .find(path)
        .slice(0, 1)
        .some(({ watch }) => !watch.yields && (watch.format ?? 'text') === 'text' && watch.allow !== 'all'),
  });
  const chosen = rules.filter(({ draft }) =>
    words.every((word) => formatRule({ ...draft, workspace: undefined }).includes(word)),
  );

  if (chosen.length > 0) process.stdout.write(`${chosen.map(commented).join('\n')}\n`);
  for (const line of left) console.log(`# No rule can allow: ${plainLine(line)}`);
  if (chosen.length === 0) {
    return console.error(
      `planguard: run ${run.id} has no ${words.length > 0 ? 'such ' : ''}refusal that a new rule would allow.`,
    );
  }
  if (options.save) appendRules(chosen.map(({ draft }) => formatRule(draft)));
  const isOffline = chosen.some(({ draft }) => draft.commands && !draft.network);
  const next = options.save
    ? `added ${counted(chosen.length, 'rule')} to ${plainLine(userRulesFile)}. Live runs follow at once.`
    : `to keep them: planguard rules suggest --save [WORD]${isOffline ? ', with --network if the commands need it' : ''}`;
  console.error(`planguard: ${next}`);
}
