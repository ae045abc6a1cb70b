import { toJSONSchema } from 'zod/mini';
import { rulesFileSchema } from './schema.ts';

/** For editors. The build writes it to dist/rules.schema.json. */
export function jsonSchema(): object {
  return { ...toJSONSchema(rulesFileSchema, { target: 'draft-7', reused: 'ref' }), title: 'planguard rules' };
}
