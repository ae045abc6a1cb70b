// The earlier versions of a workspace's rules file, in the state folder, where no run can write. What they forbid
// holds until the user accepts the file as it is. One file a version, so two runs can't lose each other's.
import { existsSync, mkdirSync, readdirSync, renameSync, rmSync, statSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { codeOf } from '../runtime/failure.ts';
import { stateFolder, workspaceRulesFile } from '../runtime/folders.ts';
import { saveFile } from '../runtime/runs.ts';
import { fileFailure } from './text-file.ts';

const MAX_VERSIONS = 200;
const MAX_HELD_BYTES = 32 << 20;

/** Named by the path, as a digest would cost every start the crypto library. */
export const heldFolder = (workspace: string): string => join(stateFolder, 'held-rules-v1', workspace, '.planguard');

/** The version that the user accepted last. */
export const acceptedFile = (workspace: string): string => join(heldFolder(workspace), 'accepted.toml');

const newFile = (workspace: string): string => join(heldFolder(workspace), `${crypto.randomUUID()}.toml`);

export function listHeld(workspace: string): string[] {
  const folder = heldFolder(workspace);
  if (!existsSync(folder)) return [];
  return readdirSync(folder, { withFileTypes: true })
    .flatMap((entry) => (entry.isFile() && /^[\w-]+\.toml$/.test(entry.name) ? join(folder, entry.name) : []))
    .sort();
}

/** The workspaces around this one whose rules a run has seen. */
export function outerWorkspaces(workspace: string): string[] {
  const folder = dirname(workspace);
  return folder === workspace ? [] : [...(existsSync(heldFolder(folder)) ? [folder] : []), ...outerWorkspaces(folder)];
}

function save(workspace: string, file: string, text: string): void {
  try {
    mkdirSync(heldFolder(workspace), { recursive: true, mode: 0o700 });
    saveFile(file, text);
  } catch (error) {
    throw fileFailure(file, `can't keep the workspace's rules here (${codeOf(error)}). Free some space.`);
  }
}

export function hold(workspace: string, text: string): void {
  const sizes = listHeld(workspace).map((file) => statSync(file).size);
  if (sizes.length >= MAX_VERSIONS || sizes.reduce((sum, size) => sum + size, text.length) > MAX_HELD_BYTES) {
    const limit = `over ${MAX_VERSIONS} versions, or ${MAX_HELD_BYTES >> 20} MB`;
    throw fileFailure(
      workspaceRulesFile(workspace),
      `it has had ${limit}. Read it, then run \`planguard rules trust\`.`,
    );
  }
  save(workspace, newFile(workspace), text);
}

/** The accepted version becomes one like any other. */
export function holdAsUnaccepted(workspace: string): void {
  if (existsSync(acceptedFile(workspace))) renameSync(acceptedFile(workspace), newFile(workspace));
}

export function holdAsAccepted(workspace: string, text: string): void {
  save(workspace, acceptedFile(workspace), text);
}

/** Only for the user's acceptance. `text` is undefined for a file that is gone. */
export function holdOnly(workspace: string, text: string | undefined): void {
  if (text !== undefined) holdAsAccepted(workspace, text);
  for (const file of listHeld(workspace))
    if (text === undefined || file !== acceptedFile(workspace)) rmSync(file, { force: true });
}
