import { testInterruptions } from '../support/interruptions.js';

// In TMPDIR the calls take the same way to the broker, and no checkpoint makes them slow.
testInterruptions(100_000, 25, '$TMPDIR');
