// After an apply, the next one starts from what was taken then. A merge makes that differ from what the workspace got,
// and a rewind moves the workspace back. So a base is filed under the content that it goes with.
import { existsSync, mkdirSync, readFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { hashOf, SMALL_FILE } from '../checkpoints/state.ts';
import { readVersion, type Version } from '../checkpoints/versions.ts';
import { saveFile } from '../runtime/runs.ts';
import { recordFolder } from './proposal.ts';

function baseFile(runId: string, path: string, hash: string): string {
  return join(recordFolder(runId), 'bases', hashOf(Buffer.from(JSON.stringify([path, hash]))));
}

/** Notes that the workspace's file, with this content, holds as much of the proposal as `base` does. */
export function saveBase(runId: string, path: string, inWorkspace: Version, base: Version): void {
  const [key, content] = [inWorkspace, base].map((version) => readVersion(version, SMALL_FILE));
  if (!key || !content || content.includes(0)) return;
  const file = baseFile(runId, path, hashOf(key));
  mkdirSync(dirname(file), { recursive: true, mode: 0o700 });
  saveFile(file, JSON.stringify({ mode: base.state.mode, content: content.toString('base64') }));
}

export function readBase(runId: string, path: string, hash: string | undefined): Version | undefined {
  const file = hash && baseFile(runId, path, hash);
  if (!file || !existsSync(file)) return undefined;
  const saved = JSON.parse(readFileSync(file, 'utf8'));
  const content = Buffer.from(saved.content, 'base64');
  return { state: { kind: 'file', mode: saved.mode, size: content.length }, content };
}
