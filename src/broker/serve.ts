// The broker's thread: it waits for a call or a message, and never for anything else.

import { receiveMessageOnPort } from 'node:worker_threads';
import { endBurstUnless } from '../linux/affinity.ts';
import { BROKER_CAPABILITIES, keepCapabilities } from '../linux/credentials.ts';
import { close, O } from '../linux/files.ts';
import { detachLate } from '../linux/ptrace.ts';
import { type Notification, receive } from '../linux/seccomp.ts';
import { Block, ERRNO, must, NR, syscall } from '../linux/system.ts';
import { createPolicy } from '../policy/policy.ts';
import { messageOf } from '../runtime/failure.ts';
import type { BrokerServices } from '../runtime/protocol.ts';
import { Trust } from '../trust/trust.ts';
import { changePolicy } from './barrier.ts';
import { type Broker, HOLD_TICKET } from './broker.ts';
import { ANSWERED, Call, Park, Stop } from './call.ts';
import { Threads } from './caller.ts';
import { handlerOf } from './calls/index.ts';
import { SharedObjects } from './calls/shared-objects.ts';
import { refuseAlways } from './decide.ts';
import { Devices } from './devices.ts';
import { QuietRefusals } from './failures.ts';
import { Floor } from './floor.ts';
import { HostBook } from './host-book.ts';
import { endJobs } from './jobs.ts';
import { Ledger } from './ledger.ts';
import { MainThread } from './main-thread.ts';
import { Parking } from './parking.ts';
import { opensForReading, PlainReads } from './plain-reads.ts';
import type { PluginFactory, PluginHost, TrustedPluginFactory } from './plugin.ts';
import { Prompts } from './prompts.ts';
import { type BrokerConfig, type BrokerData, SENT_TO_BROKER, type ToBroker, WAKE_DESCRIPTOR } from './protocol.ts';
import { SocketBook } from './socket-book.ts';
import { Turns } from './turns.ts';

const POLLIN = 1;
const CLONE_FS = 0x200;
const LATE_DETACH_MS = 2;
const MAX_READS_IN_A_ROW = 256;
const PAUSE_MS = 30;
const MAX_WAIT_MS = 2 ** 30;

interface Factories<Observer extends string, Trusted extends string, Last extends string> {
  observers: { [Name in Observer]: PluginFactory<Name> };
  trusted: { [Name in Trusted]: TrustedPluginFactory<Name> };
  /** They prepare for a change, so they hear only of one that no other plugin stops. */
  lastObservers: { [Name in Last]: PluginFactory<Name> };
}

function createBroker<Observer extends string, Trusted extends string, Last extends string>(
  config: BrokerConfig,
  main: MainThread,
  { observers, trusted, lastObservers }: Factories<Observer, Trusted, Last>,
): Broker {
  const host: PluginHost = {
    get policy() {
      return broker.policy;
    },
    get policyInput() {
      return broker.input;
    },
    get processes() {
      return broker.trust.processes;
    },
    ask: (name, payload, then) => ({ wait: main.ask(name, payload, then) }),
    tell: (name, ...[payload]) => main.send({ type: 'ask', name, payload }),
    announceWrite(path) {
      for (const plugin of broker.plugins) plugin.beforeLateWrite?.(path);
    },
    log: (entry) => main.log(entry, broker.policy.mode.name),
  };
  const broker: Broker = {
    config,
    input: config.policyInput,
    policy: createPolicy(config.policyInput),
    trust: new Trust(host, config.pluginConfig),
    floor: config.pluginConfig.floor && new Floor(config.pluginConfig.floor),
    plugins: [],
    trustedPlugins: [],
    main,
    threads: new Threads(config.markBase),
    prompts: new Prompts(main),
    quietRefusals: new QuietRefusals(),
    ledger: new Ledger(config.policyInput.places.sharedTemps),
    devices: new Devices(config),
    sockets: new SocketBook(config),
    hosts: new HostBook(),
    session: 0,
    holds: 0,
    paused: new Map(),
    sharedObjects: new SharedObjects(),
    explained: { since: 0, lines: new Map() },
  };
  const configs = Object(config.pluginConfig);
  for (const name in observers) broker.plugins.push(...[observers[name](host, configs[name]) ?? []].flat());
  for (const name in trusted) broker.trustedPlugins.push(...[trusted[name](host, configs[name]) ?? []].flat());
  broker.plugins.push(...broker.trustedPlugins);
  for (const name in lastObservers) broker.plugins.push(...[lastObservers[name](host, configs[name]) ?? []].flat());
  return broker;
}

/** Whatever goes wrong, the call fails: nothing is allowed on an error. */
function outcomeOf(call: Call, broker: Broker): number | Park {
  try {
    try {
      return handlerOf(call.args.number)(call, broker);
    } catch (error) {
      if (error instanceof Stop || error instanceof Park || !call.args.isWaiting()) throw error;
      return refuseAlways(call, broker, {
        name: 'fault',
        subject: 'go on',
        reason: `planguard failed: ${messageOf(error)}`,
      });
    }
  } catch (error) {
    return error instanceof Park ? error : -(error instanceof Stop ? error.errno : ERRNO.EPERM);
  }
}

function waitForStart({ port, counters }: BrokerData): BrokerConfig {
  Atomics.wait(counters, SENT_TO_BROKER, 0);
  return (receiveMessageOnPort(port) as { message: ToBroker & { type: 'start' } }).message.config;
}

export function serve<Observer extends string, Trusted extends string, Last extends string>(
  data: BrokerData,
  factories: Factories<Observer, Trusted, Last>,
): never {
  keepCapabilities(BROKER_CAPABILITIES);
  // A umask of our own, where containers allow it, so that the callers' masks never touch the main thread's files.
  syscall(NR.unshare, CLONE_FS);
  // It starts out set, for the messages that came before it.
  const wake = must(syscall(NR.eventfd2, 1, O.O_CLOEXEC | O.O_NONBLOCK), 'eventfd');
  Atomics.store(data.counters, WAKE_DESCRIPTOR, wake);
  const main = new MainThread(data);
  const broker = createBroker(waitForStart(data), main, factories);

  const attempt = (call: Call): void => {
    const outcome = outcomeOf(call, broker);
    // First, so that no copy of ours outlives the caller's next step.
    call.release(outcome instanceof Park);
    if (outcome instanceof Park) parking.park(call, outcome.ticket);
    else if (outcome !== ANSWERED) call.args.answer(outcome);
  };
  const parking = new Parking(attempt);
  const plainReads =
    broker.floor && !broker.plugins.some(({ onRead }) => onRead) ? new PlainReads(broker.floor) : undefined;
  // Now, while the launcher lays the floor: the agent's first open would wait for it.
  broker.floor?.backs(broker.policy);
  /** struct pollfd for the listener, the wake-up and the bell. */
  const watched = new Block(24).setInt(0, -1).setInt(4, POLLIN).setInt(8, wake).setInt(12, POLLIN);
  const [wait, scratch] = [new Block(16), new Block(8)];
  const bell = broker.plugins.find((plugin) => plugin.bell)?.bell;
  let turns: Turns | undefined;

  const services: Partial<BrokerServices> = {
    endJobs: (pids) => endJobs(pids, { markBase: broker.config.markBase, root: broker.session }),
    listen({ listener, session }) {
      turns = new Turns(listener);
      watched.setInt(0, listener);
      broker.session = session;
      broker.floor?.reset();
    },
    changePolicy(update) {
      const result = changePolicy(broker, update, (tid) => parking.holds(tid));
      if ('paused' in result) parking.wake(() => true);
      return result;
    },
    hold(step) {
      broker.holds += step;
      if (broker.holds === 0) parking.wake((ticket) => ticket === HOLD_TICKET);
    },
    'hosts.learn': (name) => broker.hosts.learn(name),
    flush: () => undefined,
    'trust.addServer': (server) => broker.trust.servers?.add(server),
    finish() {
      broker.ledger.removeProvisional();
      for (const plugin of broker.plugins) plugin.finish?.();
    },
  };
  for (const plugin of broker.plugins) Object.assign(services, plugin.services);

  const handle = (message: ToBroker): void => {
    if (message.type === 'answer') {
      main.answered(message.ticket, message.result, message.error);
      parking.wake((ticket) => ticket === message.ticket);
    } else if (message.type === 'call') {
      let reply: { result?: unknown; error?: string };
      try {
        const service = Object(services)[message.name];
        reply = service ? { result: service(message.payload) } : { error: `the broker has no ${message.name}` };
      } catch (error) {
        reply = { error: messageOf(error) };
      }
      main.flush();
      main.send({ type: 'reply', id: message.id, ...reply });
    }
  };

  let handled = 1;
  let lastCall = Number.POSITIVE_INFINITY;
  let isWarm = false;

  /** Returns the milliseconds until it must be called again. */
  const warmUpIfDue = (now: number): number => {
    if (isWarm) return Number.POSITIVE_INFINITY;
    if (now < lastCall + PAUSE_MS) return lastCall + PAUSE_MS - now;
    isWarm = true;
    try {
      broker.trust.own.file('/bin/sh');
      for (const plugin of broker.plugins) plugin.warmUp?.();
    } catch {
      // The call that needs it meets the same fault, and is refused.
    }
    return Number.POSITIVE_INFINITY;
  };

  /** Does what is due, and sets how long to wait. */
  const tidyUp = (now: number): void => {
    if (bell && (watched.int(20) >> 16 || now >= bell.time)) bell.ring(now);
    watched.setInt(16, bell?.fd ?? -1).setInt(20, POLLIN);
    const ringsIn = (bell?.time ?? Number.POSITIVE_INFINITY) - now;
    const soonest = Math.min(ringsIn, parking.wakeDue(now), main.flushIfDue(now));
    const due = Math.min(soonest, broker.sockets.sweepIfDue(now), warmUpIfDue(now));
    const timeout = Math.max(0, Math.min(due, detachLate() ? LATE_DETACH_MS : MAX_WAIT_MS));
    broker.prompts.withdrawUnless(parking);
    wait.setLong(0, Math.floor(timeout / 1000)).setLong(8, Math.ceil((timeout % 1000) * 1e6));
  };

  const handleMessages = (): void => {
    if (watched.int(12) >> 16) syscall(NR.read, wake, scratch.address, 8);
    if (watched.int(4) >> 16 && !((watched.int(4) >> 16) & POLLIN)) {
      // The last process under this filter has ended.
      close(watched.int(0));
      watched.setInt(0, -1);
    }
    for (; handled !== Atomics.load(data.counters, SENT_TO_BROKER); handled = (handled + 1) | 0) {
      handle((receiveMessageOnPort(data.port) as { message: ToBroker }).message);
    }
  };

  /** Undefined once something else is due. The kernel counts the wait down. */
  const waitForCall = (): Notification | undefined => {
    const isCall = syscall(NR.ppoll, watched.address, 3, wait.address) === 1 && (watched.int(4) >> 16) & POLLIN;
    // Messages first: one that was sent before a call was made is in force for that call.
    return isCall && handled === Atomics.load(data.counters, SENT_TO_BROKER) ? receive(watched.int(0)) : undefined;
  };

  /** The threads that were found to search, since anything else last happened. */
  const searching = new Set<number>();

  /** Returns true after a plain read, which changes nothing that `tidyUp` looks at. */
  const serveOne = (notification: Notification | undefined): boolean => {
    const now = Date.now();
    endBurstUnless(notification?.tid, now);
    if (!notification) {
      handleMessages();
      return false;
    }
    lastCall = now;
    turns?.note(notification.tid, now);
    const caller = broker.threads.get(notification.tid, now);
    if (!plainReads?.passes(notification, caller, broker.policy, now)) {
      attempt(new Call(notification, caller, now, broker.ownCredentials));
      return false;
    }
    if (caller.isCoveredSearch) searching.add(caller.tid);
    notification.letContinue();
    return true;
  };

  const serveSome = (): void => {
    for (let reads = 0; reads < MAX_READS_IN_A_ROW; reads++) {
      const notification = waitForCall();
      if (notification && searching.has(notification.tid) && opensForReading(notification)) notification.letContinue();
      else if (!serveOne(notification)) return;
    }
  };

  for (;;) {
    tidyUp(Date.now());
    serveSome();
    if (searching.size > 0) searching.clear();
  }
}
