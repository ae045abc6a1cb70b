// What a profile has watched. Of two watches on one path, the later decides.
import type { Watch } from '../policy/types.ts';
import type { Common, Profile } from './schema.ts';

export function watchesOf({ code = {}, settings = [] }: Profile, common: Common): Watch[] {
  const watch = (paths: string[] = [], how?: Omit<Watch, 'paths'>): Watch => ({ paths, ...how });
  return [
    watch(code.watched, { except: [...common.state.harmless, ...(code.harmless ?? [])] }),
    watch(code.paths),
    watch(code.per_session, { allow: 'new' }),
    watch(code.by_helpers, { writers: ['helper'] }),
    watch(code.frozen, { allow: 'nothing' }),
    watch(code.bookkeeping, { allow: 'all' }),
    ...settings.map(({ files, code, harmless, dialogs }) =>
      watch(files, { format: 'settings', code, harmless, dialogs }),
    ),
  ];
}
