import type { LoadNotice, RepositoryOptions } from "./model-folder.js";

/** The caller's `onNotice`, or else the console. Parallel requests repeat a notice, so consecutive duplicates are dropped. */
export function createNotifier({ onNotice }: RepositoryOptions): (notice: LoadNotice) => void {
  let lastMessage = "";
  return (notice) => {
    if (notice.message === lastMessage) return;
    lastMessage = notice.message;
    if (onNotice) onNotice(notice);
    else console.warn(notice.message.replace(/\p{Cc}/gu, ""));
  };
}
