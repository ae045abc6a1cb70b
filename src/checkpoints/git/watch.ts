// What the broker records of a change in a git folder, beyond what it does for any file.
import type { Caller } from '../../broker/plugin.ts';
import type { Recorder } from '../recorder.ts';
import { isGit } from './dropping.ts';

const OBJECT_FILE = /^(.*\/objects)\/(?:[0-9a-f]{2}\/[0-9a-f]+|pack\/pack-\w+\.(?:pack|idx))$/s;

/** After a change to `path`. `settled` are the paths that a rename has just given their last state. */
export function noteGitChange(recorder: Recorder, caller: Caller, path: string, settled: string[]): void {
  const objects = OBJECT_FILE.exec(path)?.[1];
  if (objects !== undefined) {
    // Someone else may build on a new object, so it is saved if it goes again. Not so in a repository that is new.
    if (recorder.unsettled.has(path) && !recorder.areSaved([objects])) recorder.saveAgain(path);
  } else if (!isGit(caller)) recorder.log.writeLater({ t: 'not by git', path });
  // Whose a commit is must be known however busy the run is.
  if (objects === undefined && settled.length > 0) recorder.settle(settled, 'glance');
}
