// Extended attributes, which include ACLs.
import { firstName, pathThrough, secondName } from '../linux/files.ts';
import { decodeList } from '../linux/names.ts';
import { Block, ERRNO, must, NR, syscall } from '../linux/system.ts';

/** Values are in base64. */
export type Xattrs = Record<string, string>;

/** The kernel's limit, for the list and for a value. */
const MAX_BYTES = 64 * 1024;
/** The system gives each file these by itself. */
const SYSTEMS_OWN = /^security\.(?!capability$)/;

const block = new Block(MAX_BYTES);

function namesOf(fd: number): string[] {
  const through = () => firstName.setName(pathThrough(fd));
  // Asking for the length alone is quicker.
  let length = syscall(NR.listxattr, through());
  if (length > 0) length = syscall(NR.listxattr, through(), block.address, MAX_BYTES);
  return length > 0 ? decodeList(block.bytes.subarray(0, length)).filter((name) => !SYSTEMS_OWN.test(name)) : [];
}

/** Throws if the entry is our own and locked, as its caller can then unlock it. */
export function readXattrs(fd: number, isOwn: boolean): Xattrs | undefined {
  if (syscall(NR.flistxattr, fd) === 0) return undefined;
  let found: Xattrs | undefined;
  for (const name of namesOf(fd).sort()) {
    const through = firstName.setName(pathThrough(fd));
    const length = syscall(NR.getxattr, through, secondName.setName(name), block.address, MAX_BYTES);
    if (length === -ERRNO.EACCES && isOwn) must(length, 'reading an attribute');
    if (length >= 0) found = { ...found, [name]: block.bytes.toString('base64', 0, length) };
  }
  return found;
}

/** Passes over those that only root may set, or that the filesystem can't hold. */
export function writeXattrs(fd: number, wanted: Xattrs = {}): void {
  for (const name of new Set([...namesOf(fd), ...Object.keys(wanted)])) {
    const [through, key, value] = [firstName.setName(pathThrough(fd)), secondName.setName(name), wanted[name]];
    const result =
      value === undefined
        ? syscall(NR.removexattr, through, key)
        : syscall(NR.setxattr, through, key, block.address, block.bytes.write(value, 'base64'));
    if (result !== -ERRNO.EPERM && result !== -ERRNO.EOPNOTSUPP) must(result, 'setting an attribute');
  }
}

/** The attributes that people set, as text. The system sets and clears others by itself. */
export function tagsOf({ xattrs }: { xattrs?: Xattrs }): string {
  return xattrs ? `${Object.entries(xattrs).filter(([name]) => name.startsWith('user.'))}` : '';
}

export function sameXattrs(a: { xattrs?: Xattrs }, b: { xattrs?: Xattrs }): boolean {
  return a.xattrs === b.xattrs || JSON.stringify(a.xattrs) === JSON.stringify(b.xattrs);
}
