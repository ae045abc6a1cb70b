// Gives a rule's grant to one process: the one that, stopped at its first instruction, is what was reviewed.
import type { Caller, Exec, PluginFactory } from '../broker/plugin.ts';
import { atExecStop } from '../linux/exec-stop.ts';
import { statOf } from '../linux/processes.ts';
import type { Policy, Verdict } from '../policy/types.ts';
import { processBirth } from '../runtime/runs.ts';
import { type Permit, type Question, REVIEW, type Review } from '../trust/grants/permit.ts';
import { scriptRequest } from '../trust/script.ts';
import { admit, inheritableSockets } from '../trust/started.ts';

/** How far below a granted process its helpers are looked for. */
const MOST_GENERATIONS = 6;
const MOST_REVIEWS = 256;

interface Holder {
  pid: number;
  birth: string | undefined;
  permit: Permit;
  /** The one in force when it started. */
  policy: Policy;
  /** The sockets that it had before it could open any. */
  inherited: string[];
  /** A child ran a program with no grant, which can give the holder further children (CLONE_PARENT). */
  ranOther: boolean;
}

interface Reviewed {
  question: Question;
  review: Review;
}

function refusal(reason: string): Verdict {
  return { decision: 'deny', source: 'grant', rule: 'grant', reason };
}

export const remotePlugin: PluginFactory = (host) => {
  const holders = new Map<number, Holder>();
  /** By thread: the answer for the exec that it waits in. */
  const reviews = new Map<number, Reviewed>();
  let policyCount = 0;

  function holderOf(pid: number): Holder | undefined {
    const holder = holders.get(pid);
    if (holder && holder.birth !== processBirth(pid)) holders.delete(pid);
    return holders.get(pid);
  }

  /** The nearest granted process among the caller and its ancestors. */
  function nearestHolder(caller: Caller): { holder: Holder; generation: number } | undefined {
    for (const pid of holders.keys()) holderOf(pid);
    if (holders.size === 0) return undefined;
    let pid = caller.pid;
    for (let generation = 0; pid > 1 && generation <= MOST_GENERATIONS; generation++) {
      const holder = holders.get(pid);
      if (holder) return { holder, generation };
      pid = statOf(pid)?.parent ?? 0;
    }
    return undefined;
  }

  function ask(caller: Caller, question: Question) {
    const askedUnder = policyCount;
    return host.ask(REVIEW, question, (review, error) => {
      if (askedUnder !== policyCount) return;
      // A thread that was killed while it waited leaves its answer behind.
      if (reviews.size >= MOST_REVIEWS) reviews.delete(reviews.keys().next().value as number);
      reviews.set(caller.tid, {
        question,
        review: review ?? { verdict: refusal(`it could not be checked: ${error}`) },
      });
    });
  }

  function mayBeGranted(exec: Exec, verdict: Verdict): boolean {
    if (verdict.grant) return true;
    const script = verdict.decision === 'allow' ? scriptRequest({ ...exec.request, role: exec.role }) : undefined;
    return script !== undefined && host.policy.judge(script).grant !== undefined;
  }

  function logWithheld(caller: Caller, argv: string[], why: string): void {
    const reason = `The command runs without its rule's grant: ${why}.`;
    host.log({ kind: 'grant', pid: caller.pid, argv, reason, detail: { event: 'withheld' } });
  }

  function confirm(caller: Caller, question: Question, permit: Permit, starter: Holder | undefined) {
    const { pid, tid } = caller;
    return atExecStop(pid, tid, (isStopped) => {
      const why = isStopped ? admit(pid, question, permit) : 'ptrace did not show it starting';
      if (why === undefined) {
        const inherited = starter?.inherited ?? inheritableSockets(pid);
        holders.set(pid, { pid, birth: processBirth(pid), permit, policy: host.policy, inherited, ranOther: false });
        return;
      }
      if (starter) starter.ranOther = true;
      logWithheld(caller, question.request.argv, why);
    });
  }

  return {
    reviewExec(caller, exec, verdict) {
      const known = reviews.get(caller.tid);
      reviews.delete(caller.tid);
      // The agent and its servers have the network as they are.
      if (exec.role !== 'command' && exec.role !== 'helper') return undefined;
      if (verdict.decision === 'deny' && verdict.source !== 'mode') return undefined;
      const { holder, generation = 0 } = nearestHolder(caller) ?? {};
      if (!holder && !mayBeGranted(exec, verdict)) return undefined;

      const { argv, path, realPath, cwd } = exec.request;
      const question: Question = {
        request: { kind: 'command', role: exec.role, argv, path, realPath, cwd },
        env: exec.env,
        starter: holder && { permit: holder.permit, direct: generation <= 1 && !holder.ranOther },
      };
      if (!known || JSON.stringify(known.question) !== JSON.stringify(question)) return ask(caller, question);

      const { review } = known;
      if (holder && !review.permit && !holder.permit.encrypted) {
        if (inheritableSockets(caller.tid).some((socket) => !holder.inherited.includes(socket)))
          return refusal('it would inherit a connection that was granted to the command that starts it');
      }
      if (review.verdict.decision !== 'deny') reviews.set(caller.tid, known);
      return review.permit || verdict.grant || review.verdict.source === 'grant' ? review.verdict : undefined;
    },

    execAllowed(caller, exec) {
      const known = reviews.get(caller.tid);
      reviews.delete(caller.tid);
      const starter = nearestHolder(caller)?.holder;
      holders.delete(caller.pid);
      if (known?.review.permit) return confirm(caller, known.question, known.review.permit, starter);
      if (starter) starter.ranOther = true;
      if (known?.review.withheld) logWithheld(caller, exec.request.argv, known.review.withheld);
      return undefined;
    },

    grantOf(caller) {
      const { permit, policy } = holderOf(caller.pid) ?? {};
      // The barrier asks under the new policy, before `policyChanged`.
      if (!permit || (permit.dependsOnMode && policy !== host.policy)) return undefined;
      const { decision, grant } = host.policy.judge(permit.judged);
      // Another grammar, or one where there was none, has not seen this command.
      const wasReviewed = grant?.grammar === undefined || grant.grammar === permit.grant.grammar;
      return decision !== 'deny' && wasReviewed ? grant : undefined;
    },

    policyChanged() {
      policyCount++;
      reviews.clear();
      for (const { pid, permit } of holders.values()) if (permit.dependsOnMode) holders.delete(pid);
    },
  };
};
