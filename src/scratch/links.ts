import { existsSync } from 'node:fs';
import { close, firstName, openFolderWithoutLinks, secondName } from '../linux/files.ts';
import { NR, syscall } from '../linux/system.ts';
import { folderOf, nameOf } from '../policy/paths.ts';

/** The run can put links in its TMPDIR, so none is followed on the way to a new entry. */
function inFolderOf(path: string, make: (folder: number, name: number) => void): void {
  const folder = openFolderWithoutLinks(folderOf(path));
  if (folder < 0) return;
  make(folder, firstName.setName(nameOf(path)));
  close(folder);
}

/** Makes `to`, with a link to each of the entries of `from`, and returns those that exist. `NAME/` gets no link. */
export function linkInto(to: string, from: string, entries: string[]): string[] {
  for (const path of [folderOf(to), to]) inFolderOf(path, (folder, name) => syscall(NR.mkdirat, folder, name, 0o700));
  const found = entries.filter((entry) => existsSync(`${from}/${entry}`));
  for (const entry of found.filter((one) => !one.endsWith('/'))) {
    inFolderOf(`${to}/${entry}`, (folder, name) =>
      syscall(NR.symlinkat, secondName.setName(`${from}/${entry}`), folder, name),
    );
  }
  return found;
}
