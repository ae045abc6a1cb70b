import type { Feature } from '../runtime/run.ts';
import { plainLine } from '../text/plain.ts';
import { followReader } from './private-reader.ts';
import { PRIVATE_READER, type PrivateReader } from './sqlite.ts';

declare module '../runtime/protocol.ts' {
  interface BrokerAsks {
    [PRIVATE_READER](reader: PrivateReader): void;
  }
}

export const scratchFeature: Feature = {
  start(run) {
    run.onBroker(PRIVATE_READER, (reader) =>
      followReader(reader, () => {
        // Its rows could be wrong, and nothing else stops a transaction from outside.
        process.kill(reader.pid, 'SIGKILL');
        const reason = `Stopped a reader of ${plainLine(reader.database)}, which changed under it. Run it again.`;
        run.log({ kind: 'scratch', pid: reader.pid, path: reader.database, reason, detail: { event: 'stopped' } });
        run.ui.notify(reason);
      }),
    );
  },
};
