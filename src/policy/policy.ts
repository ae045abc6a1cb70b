// The policy: a request, the rules and a mode go in, and a verdict with its rule comes out. It touches no file.
import { judgeCommand } from './commands.ts';
import type { PolicyInput } from './input.ts';
import { lazy } from './lazy.ts';
import { describeMode } from './modes.ts';
import { judgeOutside, judgeSignal } from './outside.ts';
import { createReadJudge } from './reads.ts';
import { openRulebook } from './rulebook.ts';
import type { Policy, Request, Verdict } from './types.ts';
import { type PolicyContext, quieted } from './verdicts.ts';
import { createWriteJudge } from './writes.ts';

export function createPolicy(input: PolicyInput): Policy {
  const mode = describeMode(input.rules, input.mode);
  const context: PolicyContext = { input, mode, rulebook: openRulebook(input) };
  const writes = lazy(() => createWriteJudge(context));
  const reads = lazy(() => createReadJudge(context));

  const someOnlyTighten = input.rules.rules.some((rule) => rule.onlyTightens);
  const withoutThose = lazy(() =>
    createPolicy({
      ...input,
      rules: { ...input.rules, rules: input.rules.rules.filter((rule) => !rule.onlyTightens) },
    }),
  );

  function judge(request: Request): Verdict {
    const verdict = judgeByKind(request);
    // A temp file may be let through because a question is to come at its rename.
    const mayAsk = verdict.decision === 'prompt' || verdict.provisional;
    const without = someOnlyTighten && mayAsk ? withoutThose().judge(request) : undefined;
    if (without?.decision === 'deny') return without;
    // A helper is the agent's housekeeping, which nobody asked for and nobody should be asked about.
    const isHousekeeping = request.kind !== 'mcp' && request.role === 'helper' && verdict.source === 'mode';
    return isHousekeeping ? quieted(verdict) : verdict;
  }

  function judgeByKind(request: Request): Verdict {
    switch (request.kind) {
      case 'write':
        return writes().judge(request);
      case 'read':
        return reads().judge(request);
      case 'command':
        return judgeCommand(request, context);
      case 'signal':
        return judgeSignal(request, context);
      default:
        return judgeOutside(request, context);
    }
  }

  return { mode, judge, hiding: reads, allowsAllBelow: (request) => writes().allowsAllBelow(request) };
}
