// How a filter gets its verdicts from a run.
import { basename } from 'node:path';
import { callFromInside, callRun, keepConnection } from '../runtime/channel.ts';
import { Failure, messageOf } from '../runtime/failure.ts';
import { isLive, listRuns, type RunInfo, readRunInfo } from '../runtime/runs.ts';
import { findWorkspace } from '../runtime/workspace.ts';
import { plainLine } from '../text/plain.ts';
import { nameOf, type Sighting } from './expand.ts';
import type { Judge } from './messages.ts';

const RUNNERS = /^(node|npx|npm|pnpm|pnpx|yarn|bunx?|deno|uvx?|pipx|python[\d.]*|env|run|exec|dlx|tool|docker|podman)$/;

const callOften = keepConnection();

/** A name for a server that has none: its host, or the first word of its command that says something. */
export function guessName(seen: { argv: string[] } | { url: string }): string {
  if ('url' in seen) return URL.canParse(seen.url) ? new URL(seen.url).hostname : 'server';
  const [program = 'server', ...words] = seen.argv.map((word) => basename(word));
  if (!RUNNERS.test(program)) return program;
  // What follows an option can be its value, and so a secret.
  const isValue = (index: number): boolean => /^-(?!(y|-yes|i|-rm|m)$)[^=]*$/.test(words[index - 1] ?? '');
  const word = words.find((one, index) => !/^-|=/.test(one) && !RUNNERS.test(one) && !isValue(index));
  return word?.replace(/(\.[cm]?[jt]s|\.py|[@:].*)$/, '') || program;
}

/** The name that the agent's config gives a server, else a guess. */
export async function findName(seen: Sighting): Promise<string> {
  const servers = await callFromInside('mcp.servers').catch(() => []);
  return nameOf(seen, servers, process.env) ?? guessName(seen);
}

function cannotTell(tool: string, error: unknown): string {
  return `planguard: ${plainLine(tool)} was not called, because the mode is unknown: ${messageOf(error)}`;
}

export function judgeInside(server: () => string | Promise<string>): Judge {
  return async (call, signal) => {
    try {
      const payload = { server: await server(), ...call };
      return (await callOften('mcp.judge', payload, signal)).refusal;
    } catch (error) {
      return cannotTell(call.tool, error);
    }
  };
}

function liveRuns(id: string | undefined): RunInfo[] {
  return (id === undefined ? listRuns(findWorkspace()) : [readRunInfo(id) ?? []].flat()).filter(isLive);
}

/** Follows the run with this id, or else whichever one is live in this workspace at the time of a call. */
export function judgeOutside(server: string, id: string | undefined): Judge {
  return async (call, signal) => {
    try {
      const [run, other] = liveRuns(id);
      if (other) throw new Failure('this workspace has several live runs. Ask the user to give the proxy --run ID.');
      if (run) return (await callRun(run, 'mcp.judge', { server, ...call }, signal)).refusal;
      // Every mode passes these.
      if (call.readOnlyHint === true) return undefined;
      throw new Failure('no run is live here. Ask the user to start one with `planguard -- COMMAND`.');
    } catch (error) {
      return cannotTell(call.tool, error);
    }
  };
}
