import { type ByteSource, createBlobSource, validateRelativePath } from "@longspan/ir";
import { createFileNotFoundError, type ModelFolder } from "../files/model-folder.js";
import { LoadError } from "../load-error.js";

/** Files that the user selected. They are read in place, and never cached. */
class LocalRepository implements ModelFolder {
  constructor(
    readonly name: string,
    private readonly findFile: (path: string) => Promise<File | undefined>,
  ) {}

  async has(path: string): Promise<boolean> {
    return (await this.findFile(validateRelativePath(path))) !== undefined;
  }

  async open(path: string): Promise<ByteSource> {
    const file = await this.findFile(validateRelativePath(path));
    if (!file) throw createFileNotFoundError(this, path);
    return createBlobSource(file);
  }

  notFound(description: string): LoadError {
    return new LoadError("model-not-found", {
      where: this.name,
      problem: `The directory has no ${description}.`,
    });
  }

  async close(): Promise<void> {}
}

/** From `<input type="file">`. With `webkitdirectory`, each file's path starts with the selected directory. */
export function openFileList(files: readonly File[]): ModelFolder {
  const getRelativePath = (file: File): string =>
    file.webkitRelativePath?.replace(/^[^/]*\//, "") || file.name;
  const byPath = new Map(files.map((file) => [getRelativePath(file), file]));
  const name = files[0]?.webkitRelativePath?.split("/")[0] || "the selected files";
  return new LocalRepository(name, async (path) => byPath.get(path));
}

/** From `showDirectoryPicker`, a drop, or the origin's private file system. */
export function openDirectoryHandle(root: FileSystemDirectoryHandle): ModelFolder {
  return new LocalRepository(root.name || "the selected directory", async (path) => {
    const segments = path.split("/");
    try {
      let directory = root;
      for (const segment of segments.slice(0, -1)) directory = await directory.getDirectoryHandle(segment);
      return await (await directory.getFileHandle(segments[segments.length - 1])).getFile();
    } catch (error) {
      if (["NotFoundError", "TypeMismatchError"].includes((error as Error).name)) return undefined;
      throw error;
    }
  });
}
