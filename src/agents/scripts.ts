// The scripts that an agent's settings name, such as hooks and a status line.
import { existsSync, statSync } from 'node:fs';
import { resolve } from 'node:path';
import { expandPath, fixedPartOf } from '../policy/rule-paths.ts';
import type { Places, Watch } from '../policy/types.ts';
import { resolveExisting } from '../runtime/places.ts';
import { readDocument, select } from './documents.ts';

function pathWords(value: unknown): string[] {
  const words = JSON.stringify(value)
    .replace(/\\"|'/g, '')
    .split(/[\s",;|&<>()[\]=]+/);
  return words.filter((word) => word.includes('/') && !word.includes('://'));
}

/** Their real paths. */
export function scriptsNamed(watches: Watch[], places: Places): string[] {
  return watches
    .flatMap(({ paths, code }) =>
      (code ? paths : []).flatMap((pattern) => {
        const file = expandPath(pattern, places);
        const document = file && readDocument(fixedPartOf(file));
        return document ? (code ?? []).flatMap((key) => select(document, key)) : [];
      }),
    )
    .flatMap(({ value }) => pathWords(value))
    .map((word) => word.replace(/^(~|\$HOME|\$\{HOME\})(?=\/)/, () => places.home).replace(/^\$\{?\w+\}?\//, ''))
    .map((word) => resolve(places.workspace, word))
    .filter((path) => existsSync(path) && statSync(path).isFile())
    .map(resolveExisting);
}
