// Gathers the licences of the libraries that went into dist.
import { readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { bundledFiles } from '../bundle.js';

function noticeOf(folder) {
  const { name, version, license, author, repository } = JSON.parse(readFileSync(join(folder, 'package.json'), 'utf8'));
  const texts = readdirSync(folder, { withFileTypes: true })
    .filter((entry) => entry.isFile() && /^(licen[cs]e|copying|notice|third.?party)/i.test(entry.name))
    .map((entry) => readFileSync(join(folder, entry.name), 'utf8').trim());
  if (!license && texts.length === 0) throw new Error(`${name} names no licence, so it can't be bundled`);
  const credits = [`${name} ${version}`, license, author?.name ?? author, repository?.url ?? repository];
  return [credits.filter(Boolean).join('\n'), ...texts].join('\n\n');
}

const folders = [...bundledFiles].flatMap((file) => /^\/.*\/node_modules\/(?:@[^/]+\/)?[^/]+/.exec(file)?.[0] ?? []);
const notices = [...new Set(folders)].map(noticeOf).sort();
writeFileSync(
  'dist/THIRD-PARTY-NOTICES.txt',
  `${['planguard bundles these libraries.', ...notices].join(`\n\n${'='.repeat(80)}\n`)}\n`,
);
