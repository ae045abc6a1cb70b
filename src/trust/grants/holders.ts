// Gives a rule's grant to one process: the one that, stopped at its first instruction, is what was reviewed.
import { listProc, O, procFolder, readLinkAt, readProcText } from '../../linux/files.ts';
import { fieldOf } from '../../linux/processes.ts';
import type { CommandRequest, Grant, Policy, Verdict } from '../../policy/types.ts';
import type { Claim } from '../confirm.ts';
import type { Caller, Host, Wait } from '../host.ts';
import type { Processes, ProcessRecord } from '../processes.ts';
import { scriptRequest } from '../program.ts';
import type { Permit, Question, Review } from './permit.ts';

/** How far below a granted process its helpers are looked for. */
const MAX_GENERATIONS = 6;
const MAX_REVIEWS = 256;

export interface Holder {
  permit: Permit;
  /** The one in force when it started. */
  policy: Policy;
  /** The sockets that it had before it could open any. */
  inherited: string[];
  /** A child ran a program with no grant, which can give the holder further children (CLONE_PARENT). */
  ranOther: boolean;
}

/** A review, with the holder that the command descends from. */
export type Reviewed = Review & { starter?: Holder };

function refusal(reason: string): Review {
  return { verdict: { decision: 'deny', source: 'grant', rule: 'grant', reason } };
}

/** The sockets, besides the three streams, that the next program of this process would inherit. */
function inheritableSockets(pid: number): string[] {
  return (listProc(`${pid}/fd`) ?? []).flatMap((fd) => {
    const target = fd > 2 ? readLinkAt(procFolder, `${pid}/fd/${fd}`) : undefined;
    if (typeof target !== 'string' || !target.startsWith('socket:')) return [];
    const flags = Number.parseInt(fieldOf(readProcText(`${pid}/fdinfo/${fd}`) ?? '', 'flags'), 8);
    return flags & O.O_CLOEXEC ? [] : [target];
  });
}

export class Holders {
  /** The processes that may hold a grant. While there are none, an exec needs no look at its ancestors. */
  private readonly pids = new Set<number>();
  /** By thread: the answer for the exec that it waits in. */
  private readonly reviews = new Map<number, { question: string; policy: Policy; review: Review }>();

  constructor(
    private readonly host: Host,
    private readonly processes: Processes,
  ) {}

  private nearest(pid: number): { holder?: Holder; generation?: number } {
    for (const one of this.pids) if (!this.processes.get(one)?.holder) this.pids.delete(one);
    const found = this.pids.size > 0 ? this.processes.nearest(pid, ({ holder }) => holder, MAX_GENERATIONS) : undefined;
    return { holder: found?.record.holder, generation: found?.generation };
  }

  private mayBeGranted(request: CommandRequest, verdict: Verdict): boolean {
    if (verdict.grant) return true;
    const script = verdict.decision === 'allow' ? scriptRequest(request) : undefined;
    return script !== undefined && this.host.policy.judge(script).grant !== undefined;
  }

  /** The main thread's review, under the policy in force. */
  private answerTo(tid: number, question: Question): Review | Wait {
    const [known, { policy }, text] = [this.reviews.get(tid), this.host, JSON.stringify(question)];
    if (known?.question === text && known.policy === policy) return known.review;
    return this.host.ask('trust.review', question, (review, error) => {
      // A thread that was killed while it waited leaves its answer behind.
      if (this.reviews.size >= MAX_REVIEWS) this.reviews.delete(this.reviews.keys().next().value as number);
      this.reviews.set(tid, { question: text, policy, review: review ?? refusal(`it could not be checked: ${error}`) });
    });
  }

  review({ pid, tid }: Caller, request: CommandRequest, env: () => string[], verdict: Verdict): Reviewed | Wait {
    const { holder: starter, generation } = this.nearest(pid);
    // The agent and its servers have the network as they are.
    const isCommand = request.role === 'command' || request.role === 'helper';
    const isForbidden = verdict.decision === 'deny' && verdict.source !== 'mode';
    if (!isCommand || isForbidden || (!starter && !this.mayBeGranted(request, verdict))) return { verdict, starter };

    const inPlace = generation === 0;
    const review = this.answerTo(tid, {
      request,
      env: env(),
      starter: starter && {
        permit: starter.permit,
        inPlace,
        direct: inPlace || (generation === 1 && !starter.ranOther),
      },
      wasGranted: this.processes.get(pid)?.wasGranted,
    });
    if ('wait' in review) return review;
    if (starter && !review.permit && !starter.permit.encrypted) {
      if (inheritableSockets(tid).some((socket) => !starter.inherited.includes(socket)))
        return refusal('it would inherit a connection that was granted to the command that starts it');
    }
    const counts = review.permit || verdict.grant || review.verdict.source === 'grant';
    return { ...review, verdict: counts ? review.verdict : verdict, starter };
  }

  /** The exec has its outcome. The next one is reviewed anew, as files may have changed. */
  forget(tid: number): void {
    this.reviews.delete(tid);
  }

  /** For an exec that goes ahead. */
  claim(record: ProcessRecord, argv: string[], { permit, withheld, starter }: Reviewed): Claim | undefined {
    const { pid } = record;
    const withhold = (why: string | undefined) => {
      if (starter) starter.ranOther = true;
      const reason = `The command runs without its rule's grant: ${why}.`;
      record.withheld = why && reason;
      if (why) this.host.log({ kind: 'grant', pid, argv, reason, detail: { event: 'withheld' } });
    };
    record.withheld = undefined;
    if (!permit) return void withhold(withheld);
    const isOpen = (fd: number) => typeof readLinkAt(procFolder, `${pid}/fd/${fd}`) === 'string';
    return {
      expected: permit,
      variables: permit.variables,
      addedArguments: permit.addedArguments,
      // Its connection would take the free number, and its output would go to the server.
      obstacle: () => ([0, 1, 2].every(isOpen) ? undefined : 'one of its standard streams is closed'),
      settle: (fault) => {
        if (fault !== undefined) return withhold(fault);
        const inherited = starter?.inherited ?? inheritableSockets(pid);
        record.holder = { permit, policy: this.host.policy, inherited, ranOther: false };
        this.pids.add(pid);
      },
    };
  }

  grantOf(pid: number): Grant | undefined {
    const { permit, policy } = (this.pids.has(pid) ? this.processes.get(pid)?.holder : undefined) ?? {};
    // The barrier asks under the new policy, before `policyChanged`.
    if (!permit || (permit.dependsOnMode && policy !== this.host.policy)) return undefined;
    const { decision, grant } = this.host.policy.judge(permit.judged);
    // Another grammar, or one where there was none, has not seen this command.
    const wasReviewed = grant?.grammar === undefined || grant.grammar === permit.grant.grammar;
    return decision !== 'deny' && wasReviewed ? grant : undefined;
  }

  policyChanged(): void {
    for (const pid of this.pids) {
      const record = this.processes.get(pid);
      if (record?.holder?.permit.dependsOnMode) record.holder = undefined;
    }
  }
}
