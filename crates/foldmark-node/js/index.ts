export { Compactor } from "./compactor.js";
export {
  CannotFitError,
  ConfigError,
  ConflictError,
  FoldmarkError,
  InputError,
  isContextOverflow,
  RejectedError,
  StoreError,
} from "./errors.js";
export { Session } from "./session.js";
export type * from "./types.js";
