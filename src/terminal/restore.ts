// What puts the user's terminal back if the supervisor is killed. The supervisor keeps it on file for the watchdog.
import { readFileSync, rmSync, writeSync } from 'node:fs';
import { join } from 'node:path';
import { ignoreBackgroundStops, rawTermios, readTermios, writeTermios } from '../linux/termios.ts';
import { saveFile } from '../runtime/runs.ts';

export interface Restoration {
  termios: Buffer;
  /** Switches off what the agent and the status line have switched on. */
  sequence: string;
}

const FILE = 'terminal.json';
/** Up to the control characters: libc fills in the rest in its own way. */
const FLAGS_SIZE = 16;

/** Undefined says that the terminal is the user's again. */
export function saveRestoration(folder: string, restoration: Restoration | undefined): void {
  try {
    if (!restoration) rmSync(join(folder, FILE), { force: true });
    else saveFile(join(folder, FILE), JSON.stringify({ v: 1, ...restoration, termios: [...restoration.termios] }));
  } catch {
    // A full disk must not end the run: the file matters only after a SIGKILL.
  }
}

export function restoreNow({ termios, sequence }: Restoration): void {
  ignoreBackgroundStops();
  // The user's shell may have the terminal by now, with settings of its own.
  const stillRaw = readTermios(0)?.compare(rawTermios(termios), 0, FLAGS_SIZE, 0, FLAGS_SIZE) === 0;
  try {
    writeSync(1, sequence);
  } catch {
    // The terminal has hung up.
  }
  if (stillRaw) writeTermios(0, termios);
}

/** For the watchdog, which has the user's terminal as its three streams. Does nothing if the run restored it. */
export function restoreTerminal(folder: string): void {
  let saved: { termios: number[]; sequence: string };
  try {
    saved = JSON.parse(readFileSync(join(folder, FILE), 'utf8'));
  } catch {
    return;
  }
  restoreNow({ termios: Buffer.from(saved.termios), sequence: saved.sequence });
  saveRestoration(folder, undefined);
}
