// The model test. A sequence is what happens to one tree: the run's and the user's operations, checkpoints, rewinds,
// applies and kills. Many trees share a run, and so its checkpoints, since a run takes a while to start.
import { once } from 'node:events';
import { readdirSync } from 'node:fs';
import { connect } from 'node:net';
import { join } from 'node:path';
import { createInterface } from 'node:readline';
import { isDeepStrictEqual } from 'node:util';
import { expect } from 'vitest';
import { CONTROL_SOCKET } from '../../../src/runtime/names.ts';
import { createSandbox, installed, planguardBin } from '../../support/sandbox.js';
import { killedAt } from '../kills.js';
import { succeed } from '../support.js';
import { createGitObserver, filesOf, savedContents } from './observe.js';
import { createDice, describe, FILES, PRUNE, REPOSITORY } from './operations.js';
import { Sequence } from './sequence.js';

const ACTOR = [process.execPath, join(installed, 'test/checkpoints/model/actor.cjs')];
const ONE_WITH_GIT_IN = 7;

function startActor(box, ...flags) {
  const child = box.start(flags.length > 0 ? [planguardBin, ...flags, '--', ...ACTOR] : ACTOR);
  const answers = createInterface({ input: child.stdout })[Symbol.asyncIterator]();
  const actor = {
    child,
    held: [],
    async perform(round) {
      child.stdin.write(`${JSON.stringify(round)}\n`);
      const { value, done } = await answers.next();
      if (done && !child.killed) throw new Error(`the actor ended: ${child.err}`);
      actor.held = done ? [] : JSON.parse(value);
    },
    async finish() {
      child.stdin.end();
      await child.done;
      actor.held = [];
    },
  };
  return actor;
}

/** What `planguard checkpoint` and `rewind` send to a live run, without a process for each. */
async function request(box, name, payload) {
  const proof = `proof-${crypto.randomUUID()}`;
  box.write(join(box.runFolder(), proof), '');
  const socket = connect(join(box.runFolder(), CONTROL_SOCKET));
  socket.write(`${JSON.stringify({ name: `checkpoints.${name}`, payload, proof })}\n`);
  const [line] = await once(createInterface({ input: socket }), 'line');
  socket.destroy();
  return JSON.parse(line);
}

class Batch {
  /** Counts the events, to tell what came after a checkpoint. */
  time = 0;
  checkpoints = [];

  constructor({ seed, size, root, tally }) {
    this.seed = seed;
    this.dice = createDice(seed);
    this.box = createSandbox({ root });
    this.tally = tally;
    this.observeGit = createGitObserver(this.box);
    this.user = startActor(this.box);
    this.sequences = Array.from(
      { length: size },
      (_, place) =>
        new Sequence(
          `t${place}`,
          seed,
          { hasGit: place % ONE_WITH_GIT_IN === 0, isShared: this.dice.chance(0.5) },
          tally,
        ),
    );
  }

  async observe(sequences = this.sequences, top = this.box.workspace) {
    const withGit = sequences.filter(({ hasGit }) => hasGit);
    const repositories = await this.observeGit(withGit.map(({ tree }) => join(top, tree)));
    return sequences.map((one) => ({
      ...filesOf(join(top, one.tree)),
      git: repositories[withGit.indexOf(one)],
      time: this.time,
    }));
  }

  note(event) {
    this.time++;
    for (const { log } of this.sequences) log.push(event);
  }

  async plant() {
    const { box, dice, sequences, user } = this;
    box.write(
      '../home/.gitconfig',
      '[core]\nfsync = none\n[maintenance]\nauto = false\n[gc]\nwriteCommitGraph = false\n',
    );
    for (const file of FILES) box.write(`../plain/${file}`, `${file}\n`);
    await box.sh(`cp -a ../plain ../repository; cd ../repository; ${REPOSITORY}`);
    const copies = sequences.map(({ tree, hasGit }) => `cp -a ../repository ${tree}`.repeat(hasGit));
    await box.sh(copies.join('\n'));
    for (const a of FILES) {
      await user.perform(sequences.map(({ tree }) => ({ tree, name: 'mkdir', a: a.replace(/[^/]*$/, '') })));
      await user.perform(
        sequences.flatMap(({ tree, hasGit }) => (hasGit ? [] : { tree, name: 'write', a, text: `${tree} ${a}` })),
      );
    }
    for (let left = 2; left > 0; left--)
      await user.perform(
        sequences.map(({ tree }) => ({ ...dice.fileOperation(tree), mode: dice.pick([0o755, 0o700, 0o555]) })),
      );
    await user.perform(sequences.map(({ tree }) => ({ tree, name: 'release' })));
  }

  round(sequences, who) {
    const { dice } = this;
    this.time++;
    return sequences.map(({ tree, hasGit, log }) => {
      const operation = hasGit && dice.chance(0.5) ? dice.gitOperation(tree, who) : dice.fileOperation(tree);
      log.push(`${who}: ${describe(operation)}`);
      this.tally[operation.shell ? 'gitOperations' : 'fileOperations']++;
      return operation;
    });
  }

  async usersTurn(roundFor = (sequences) => this.round(sequences, 'user')) {
    const sequences = this.sequences.filter(({ isShared }) => isShared && this.dice.chance(0.4));
    const before = await this.observe(sequences);
    await this.user.perform(roundFor(sequences));
    for (const [place, after] of (await this.observe(sequences)).entries())
      sequences[place].userActed(before[place], after);
  }

  async work(run, rounds) {
    for (let left = rounds; left > 0; left--) {
      await run.perform(this.round(this.sequences, 'run'));
      if (this.dice.chance(0.7)) await this.usersTurn();
    }
  }

  async mark(name) {
    this.time++;
    if (name) this.note(`checkpoint ${name}`);
    const views = await this.observe();
    for (const [place, view] of views.entries()) this.sequences[place].mustKeep(view);
    return { name, views };
  }

  /** `perform` rewinds and returns what was said, or nothing if it never began. Returns the state before. */
  async rewind(target, git, perform, holders = [this.user]) {
    const before = await this.mark(undefined);
    this.note(`rewind to ${target.name ?? 'the last'}${git ? ' --git' : ''}`);
    const said = await perform();
    const held = holders.flatMap((actor) => actor.held.map((file) => ({ ...file, isUsers: actor === this.user })));
    for (const [place, after] of (await this.observe()).entries()) {
      const sequence = this.sequences[place];
      const views = { before: before.views[place], after, target: (said === undefined ? before : target).views[place] };
      sequence.rewound(
        views,
        git,
        said ?? '',
        held.filter(({ tree }) => tree === sequence.tree),
      );
    }
    return said === undefined ? undefined : before;
  }

  /** Kills a command at a seeded point, and has the next one finish it. False if it had not begun. */
  async killDuring(args) {
    const { signal, stdout, stderr, status } = await killedAt(
      this.box,
      1 + this.dice.below(this.sequences.length * 6),
      args,
    );
    if (!signal) expect(status, stderr).toBe(0);
    if (!signal) return stdout;
    this.tally.kills++;
    const next = await this.box.planguard(['checkpoint', '--list']);
    return next.stderr.includes('finished an interrupted') ? next.stderr : undefined;
  }

  /** An apply takes all or nothing. With no terminal and no --yes, it only says what stands in its way. */
  async applicable(sequences) {
    const { stdout, stderr } = await this.box.planguard(['apply', ...sequences.map(({ tree }) => tree)]);
    const refused = (stdout + stderr).match(/(?<=^ +(?:conflict|merge) +|does not change )t\d+/gm);
    return refused ? this.applicable(sequences.filter(({ tree }) => !refused.includes(tree))) : sequences;
  }

  /** Applies a whole proposal, or else what fits beside the user's edits, and discards the rest. */
  async propose(isWhole) {
    const { box, dice, sequences } = this;
    const began = await this.observe();
    const run = startActor(box, '--propose');
    await run.perform([]);
    for (let left = 3; left > 0; left--) await run.perform(this.round(sequences, 'proposal'));
    if (!isWhole) await this.usersTurn();
    await run.finish();
    const proposals = join(box.home, '.local/share/planguard/proposals');
    const proposed = await this.observe(sequences, join(proposals, readdirSync(proposals)[0], 'work'));
    const before = await this.mark(undefined);
    const changed = sequences.filter((_, place) => !isDeepStrictEqual(began[place].entries, proposed[place].entries));
    const chosen = isWhole ? sequences : await this.applicable(changed.slice(1));
    const args = ['apply', '--yes', ...(isWhole ? [] : chosen.map(({ tree }) => tree))];
    this.note('apply');
    if (isWhole || dice.chance(0.5) || (await this.killDuring(args)) === undefined) await succeed(box, ...args);
    if (!isWhole) {
      await succeed(box, 'discard');
      await succeed(box, 'kept', /^ *(\d+) .*discarded/m.exec(await succeed(box, 'kept'))[1], '--to', '../discarded');
    }
    const discarded = await this.observe(sequences, box.path('../discarded'));
    for (const [place, after] of (await this.observe()).entries()) {
      const views = { began: began[place], before: before.views[place], proposed: proposed[place], after };
      sequences[place].applied({ ...views, discarded: discarded[place] }, chosen.includes(sequences[place]));
    }
    await this.rewind(before, false, () => succeed(box, 'rewind', '--yes'));
  }

  async rewindLive(run, target, git) {
    // The user is asked to stop a program that would write over what is restored.
    await run.perform(run.held.flatMap(({ tree, flags }) => (flags === 'a' ? [] : { tree, name: 'release' })));
    const perform = async () => {
      const { result, error } = await request(this.box, 'rewind', { wanted: target.name, git: git && !!target.name });
      expect(error).toBeUndefined();
      return result.lines.join('\n');
    };
    return this.rewind(target, git, perform, [this.user, run]);
  }

  async live() {
    const { box, dice, checkpoints } = this;
    for (const sequence of this.sequences) sequence.isEdited = false;
    const run = startActor(box, '--mode', 'agent');
    await run.perform([]);
    checkpoints.push(await this.mark('start'));
    for (let left = 4; left > 0; left--) {
      await this.work(run, dice.pick([1, 2, 3, 4]));
      if (dice.chance(0.2)) {
        await this.usersTurn((all) =>
          all.flatMap(({ tree, hasGit, log }) => (hasGit && log.push('user: prune') ? { tree, shell: PRUNE } : [])),
        );
      }
      if (left === 4 || dice.chance(0.4)) {
        expect(await request(box, 'take', { name: `c${left}`, cause: 'by command' })).toHaveProperty('result');
        checkpoints.push(await this.mark(`c${left}`));
      } else {
        const before = await this.rewindLive(run, dice.pick(checkpoints), dice.chance(0.5));
        if (dice.chance(0.25)) await this.rewindLive(run, before, true);
      }
    }
    await this.work(run, 1);
    if (dice.chance(0.5)) return run.finish();
    this.note('the run is killed');
    this.tally.kills++;
    run.child.kill('SIGKILL');
    await run.child.done;
  }

  async play() {
    const { box, dice, checkpoints } = this;
    await this.plant();
    if (this.seed % 10 < 2) await this.propose(this.seed % 10 === 0);
    await this.live();
    await this.usersTurn();
    const [target, git] = [dice.pick(checkpoints), dice.chance(0.5)];
    await this.rewind(target, git, () => this.killDuring(['rewind', target.name, '--yes', ...(git ? ['--git'] : [])]));
    await this.rewind(checkpoints[0], true, () => succeed(box, 'rewind', 'start', '--yes', '--git'));
    await this.user.finish();
    const saved = savedContents(box);
    for (const [place, view] of (await this.observe()).entries()) this.sequences[place].ended(view, saved);
  }
}

/** Plays `size` sequences for each seed, and returns how much of each kind happened. */
export async function playSequences({ seeds, size, root = false }) {
  const tally = {
    sequences: 0,
    fileOperations: 0,
    gitOperations: 0,
    usersEdits: 0,
    rewinds: 0,
    exactRewinds: 0,
    applies: 0,
    kills: 0,
    faults: [],
  };
  const waiting = [...seeds];
  const playSome = async () => {
    while (waiting.length > 0) {
      const seed = waiting.shift();
      try {
        await new Batch({ seed, size, root, tally }).play();
      } catch (error) {
        tally.faults.push(`Seed ${seed}, as a whole: ${error.stack}`);
      }
      // At once, since all the seeds take minutes.
      for (const fault of tally.faults) if (fault.startsWith(`Seed ${seed},`)) process.stderr.write(`${fault}\n\n`);
    }
  };
  // A batch mostly waits for one process at a time.
  await Promise.all([playSome(), playSome()]);
  const { faults, ...counts } = tally;
  const shortest = faults.sort((a, b) => a.length - b.length).slice(0, Number(process.env.FAULTS ?? 3));
  expect(faults.length, shortest.join('\n\n')).toBe(0);
  return counts;
}
