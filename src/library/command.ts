// Runs the `planguard` command. The guard itself never loads into the program that imports the library.
import { execFile, type SpawnOptions } from 'node:child_process';
import { join } from 'node:path';

export type Place = Pick<SpawnOptions, 'cwd' | 'env' | 'uid' | 'gid'>;

export const mainFile = (): string => join(import.meta.dirname, 'main.cjs');

/** `{ failOnBlocked: true, rules: ['a'] }` as `--fail-on-blocked --rules=a`. */
export function flagsOf(options: object): string[] {
  return Object.entries(options).flatMap(([name, given]) => {
    const flag = `--${name.replace(/[A-Z]/g, (letter) => `-${letter.toLowerCase()}`)}`;
    const values = [given].flat().filter((value) => value !== undefined && value !== false);
    return values.map((value) => (value === true ? flag : `${flag}=${value}`));
  });
}

/** Resolves to the output. `alsoGood` is a status that is an answer and no failure. */
export function runCommand(args: string[], place: Place, alsoGood?: number): Promise<string> {
  return new Promise((resolve, reject) => {
    const options = { ...place, maxBuffer: Number.POSITIVE_INFINITY };
    execFile(process.execPath, [mainFile(), ...args], options, (error, stdout, stderr) => {
      if (!error || (error.code === alsoGood && stdout)) resolve(stdout);
      else reject(stderr ? new Error(stderr.trim()) : error);
    }).stdin?.end();
  });
}
