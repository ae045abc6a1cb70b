// Names that the inside and the outside of a run agree on.

/** No broker lets its run connect to a socket of this name. */
export const CONTROL_SOCKET = 'planguard-control.sock';
/** Holds the path of the socket that the inside of a run may call. */
export const INSIDE_VARIABLE = 'PLANGUARD_SOCKET';
export const RUN_VARIABLE = 'PLANGUARD_RUN';
/** Set when the library started the run, and holds the other end of descriptor 3. */
export const LIBRARY_VARIABLE = 'PLANGUARD_LIBRARY';
/** Names the file with a side run's limits. Such a run is not listed, keeps no record and takes no checkpoints. */
export const SIDE_RUN_VARIABLE = 'PLANGUARD_SIDE_RUN';
