// Which paths hold the agent's code, under every name that they go by.
import { existsSync, statSync } from 'node:fs';
import { resolve } from 'node:path';
import { escapeGlob } from '../policy/globs.ts';
import { PathMap, pathMatcher } from '../policy/path-map.ts';
import { isWithin } from '../policy/paths.ts';
import type { Places } from '../policy/types.ts';
import { protectionOf, resolveExisting } from '../runtime/places.ts';
import { pathWords } from './code-entries.ts';
import type { CodeConfig } from './config.ts';
import { withRealGlob } from './real-globs.ts';
import { SettingsFile } from './settings-file.ts';

export type CodePlace =
  | { kind: 'settings'; file: SettingsFile }
  | { kind: 'code' | 'per-session' | 'by-helpers' | 'frozen'; glob: string }
  | { kind: 'bookkeeping' }
  /** The top of the agent's state, which a link could lead anywhere at the next start. */
  | { kind: 'root' };

export interface CodeMap {
  places: PathMap<CodePlace>;
  /** The real paths of the scripts that the settings name. */
  scripts: Set<string>;
}

function isFile(path: string): boolean {
  return existsSync(path) && statSync(path).isFile();
}

/** `files` outlives the map, as each remembers what it has held. */
export function mapCode(configs: CodeConfig[], { home, workspace }: Places, files: Map<string, SettingsFile>): CodeMap {
  const map: CodeMap = { places: new PathMap(), scripts: new Set() };
  const withReal = (glob: string) => withRealGlob(glob, resolveExisting);
  for (const config of configs) {
    const kinds = {
      code: config.paths,
      'per-session': config.perSession,
      'by-helpers': config.byHelpers,
      frozen: config.frozen,
    };
    for (const kind of ['code', 'per-session', 'by-helpers', 'frozen'] as const) {
      for (const glob of kinds[kind]) for (const one of withReal(glob)) map.places.add(one, { kind, glob: one });
    }
    for (const glob of config.bookkeeping)
      for (const one of withReal(glob)) map.places.add(one, { kind: 'bookkeeping' });
    for (const glob of config.state.filter((one) => one.endsWith('/**')))
      map.places.add(glob.slice(0, -3), { kind: 'root' });

    const isState = pathMatcher(config.state.flatMap(withReal));
    for (const { file: name, keys } of config.settings) {
      const path = resolveExisting(name);
      const isProjects = isWithin(name, workspace) && !isState(name);
      const file = files.get(path) ?? new SettingsFile(path, name, keys, isProjects);
      files.set(path, file);
      map.places.add(escapeGlob(path), { kind: 'settings', file });
      for (const link of path === name ? [] : protectionOf(name).filter((other) => other !== path)) {
        map.places.add(escapeGlob(link), { kind: 'code', glob: escapeGlob(link) });
      }
      for (const word of pathWords(file.current())) {
        const written = word.replace(/^(~|\$HOME|\$\{HOME\})(?=\/)/, () => home).replace(/^\$\{?\w+\}?\//, '');
        const script = resolve(workspace, written);
        if (!isFile(script)) continue;
        const real = resolveExisting(script);
        map.scripts.add(real);
        if (isState(real)) map.places.add(escapeGlob(real), { kind: 'code', glob: escapeGlob(real) });
      }
    }
  }
  return map;
}
